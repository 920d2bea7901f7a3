# Other streams of lessons than continual.yaml's, and the hypernetwork in the paper's form.
title: Scenarios
seeds: [0, 1, 2]
methods:
  word-by-word: {learner: orthogonal, strategy: der++}
  attribute-by-attribute: &stream
    learner: orthogonal
    strategy: der++
    variant: attribute-by-attribute
    scenario: attribute-by-attribute
  known-then-new: {<<: *stream, variant: known-then-new, scenario: known-then-new}
  refine: {<<: *stream, variant: refine, scenario: refine}
  compact: {learner: hypernet, strategy: der++}
  paper:
    learner: hypernet
    strategy: der++
    variant: paper
    ranking: raw
    settings: {preset: paper}
    seeds: 1
