# Lessons that share no image, with a buffer of 5% of the training set, beside joint training.
# Without data=PATH it runs on the bundled images.
title: Lessons that share no image
seeds: [0, 1, 2]
methods:
  hypernet-der: &stream
    learner: hypernet
    strategy: der++
    scenario: disjoint
    buffer_share: 0.05
  skills-der: {<<: *stream, learner: skills}
  orthogonal-der: {<<: *stream, learner: orthogonal}
  hypernet-joint: {learner: hypernet}
  skills-joint: {learner: skills}
  orthogonal-joint: {learner: orthogonal}
  unpooled: {<<: *stream, learner: orthogonal, variant: unpooled, settings: {pooled: false}}
  replay: {<<: *stream, learner: orthogonal, strategy: replay}
  even-replay: {<<: *stream, learner: orthogonal, strategy: even-replay}
  er-ace: {<<: *stream, learner: orthogonal, strategy: er-ace}
  lwf: {<<: *stream, learner: orthogonal, strategy: lwf}
  sequential: {<<: *stream, learner: orthogonal, strategy: sequential}
  nearest-class-mean: {<<: *stream, learner: nearest-class-mean, strategy: sequential}
  buffer-1: {<<: *stream, learner: orthogonal, variant: buffer-1%, buffer_share: 0.01}
  buffer-20: {<<: *stream, learner: orthogonal, variant: buffer-20%, buffer_share: 0.2}
