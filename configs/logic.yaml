# Calanzone and Merlo's LPR: a network for each formula, against composing the words.
# Without data=PATH it runs on the bundled images.
title: Logical concepts
seeds: [0, 1, 2]
train: known_objects
test: [new_objects, variation]
long_formulas: true
methods:
  discriminant: {learner: discriminant}
  heads: {learner: heads}
  zero-shot: {learner: zero-shot, ranking: formulas}
  # The slow ones have one seed: 351 networks take minutes, and wrong labels never stop early.
  per-formula: {learner: heads, variant: paper, train_on: formulas, ranking: formulas, seeds: 1}
  wrong-10: {learner: heads, variant: wrong-10, settings: {wrong_labels: 0.1}, seeds: 1}
  wrong-20: {learner: heads, variant: wrong-20, settings: {wrong_labels: 0.2}, seeds: 1}
  wrong-40: {learner: heads, variant: wrong-40, settings: {wrong_labels: 0.4}, seeds: 1}
