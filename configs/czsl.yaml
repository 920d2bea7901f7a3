# Pairs of words that no training image shows. data=PATH may be in MIT-States' layout. Without it,
# the pairs are the bundled images' colours and shapes.
kind: czsl
title: Compositional zero-shot learning
seeds: [0, 1, 2]
methods:
  zero-shot: {learner: zero-shot, settings: {prompt: "a photo of a {}"}, seeds: 1}
  linear: {learner: linear, seeds: 1}
  discriminant: {learner: discriminant, seeds: 1}
  hypernet: {learner: hypernet}
  skills: {learner: skills}
  orthogonal: {learner: orthogonal}
