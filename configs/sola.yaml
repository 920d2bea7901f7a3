# Bao, Lattimer and Chai's table. Without data=PATH it runs on the bundled images.
title: Recognising words and composing them
seeds: [0, 1, 2]
train: train
test: [novel, variation]
methods:
  discriminant: {learner: discriminant}
  heads: {learner: heads, also_raw: raw-distance}
  zero-shot: {learner: zero-shot, ranking: raw}
  linear: {learner: linear}
  contrastive: {learner: contrastive}
  multi-attribute: {learner: multi-attribute}
