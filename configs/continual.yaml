# One network for all the words, taught one word at a time; each seed has another order.
# Without data=PATH it runs on the bundled images.
title: Learning one concept at a time
seeds: [0, 1, 2]
methods:
  orthogonal-der: {learner: orthogonal, strategy: der++}
  orthogonal-replay: {learner: orthogonal, strategy: replay}
  orthogonal-sequential: {learner: orthogonal, strategy: sequential}
  orthogonal-joint: {learner: orthogonal, strategy: joint}
  hypernet-der: {learner: hypernet, strategy: der++}
  hypernet-replay: {learner: hypernet, strategy: replay}
  hypernet-sequential: {learner: hypernet, strategy: sequential}
  hypernet-joint: {learner: hypernet, strategy: joint}
  skills-der: {learner: skills, strategy: der++}
  skills-replay: {learner: skills, strategy: replay}
  skills-sequential: {learner: skills, strategy: sequential}
  skills-joint: {learner: skills, strategy: joint}
  heads: {learner: heads, strategy: sequential}
  discriminant-sequential: {learner: discriminant, strategy: sequential}
  discriminant-joint: {learner: discriminant, strategy: joint}
  # The words, and then their formulas twelve at a time, of which a fifth is never taught.
  hypernet-formulas: &formulas
    learner: hypernet
    strategy: der++
    variant: pooled
    train_on: both
    ranking: formulas
    withheld: 0.2
    settings: {pooled: true, pairs: 16}
    seeds: 1
  skills-formulas: {<<: *formulas, learner: skills}
  # Outside baselines on the same network. They need the extra `avalanche`, and skip=false.
  avalanche-replay: {learner: hypernet, strategy: avalanche-replay, skip: true}
  avalanche-ewc: {learner: hypernet, strategy: avalanche-ewc, skip: true}
