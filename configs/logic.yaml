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
  per-formula: &per-formula
    learner: heads
    variant: paper
    train_on: formulas
    ranking: formulas
    seeds: 1
  heads-10: {learner: heads, variant: wrong-10, settings: {wrong_labels: 0.1}}
  heads-20: {learner: heads, variant: wrong-20, settings: {wrong_labels: 0.2}}
  heads-40: {learner: heads, variant: wrong-40, settings: {wrong_labels: 0.4}}
  # With wrong labels no loss reaches the mark at which the paper stops, so these get one round.
  per-formula-10: {<<: *per-formula, variant: paper-wrong-10, settings: {wrong_labels: 0.1, rounds: 1}}
  per-formula-20: {<<: *per-formula, variant: paper-wrong-20, settings: {wrong_labels: 0.2, rounds: 1}}
  per-formula-40: {<<: *per-formula, variant: paper-wrong-40, settings: {wrong_labels: 0.4, rounds: 1}}
