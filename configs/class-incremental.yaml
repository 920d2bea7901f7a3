# Each task brings new classes, and only their images; each seed has another order of classes.
# A class is a combination of all the attributes, unless `attributes` names fewer.
kind: class-incremental
title: Class-incremental learning
seeds: [0, 1, 2]
classes_per_task: 10
methods:
  zero-shot: {learner: zero-shot, strategy: sequential, settings: {per_value: false}}
  random-ridge: {learner: random-ridge, strategy: sequential}
  nearest-class-mean: {learner: nearest-class-mean, strategy: sequential}
  orthogonal-der: {learner: orthogonal, strategy: der++}
  orthogonal-even: {learner: orthogonal, strategy: even-replay}
  hypernet-der: {learner: hypernet, strategy: der++}
  skills-der: {learner: skills, strategy: der++}
  hypernet-sequential: {learner: hypernet, strategy: sequential}
  # A reference that keeps every earlier image.
  discriminant-joint: {learner: discriminant, strategy: joint}
