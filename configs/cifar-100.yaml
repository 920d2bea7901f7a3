# Class-incremental CIFAR-100, in ten tasks. data=PATH holds train/ and test/, with a folder for
# each class.
kind: class-incremental
title: Class-incremental CIFAR-100
backbone: ViT-B-16-quickgelu/openai
seeds: [0, 1, 2]
classes_per_task: 10
methods:
  zero-shot:
    learner: zero-shot
    strategy: sequential
    settings: {prompt: "a photo of a {}.", per_value: false}
  nearest-class-mean: {learner: nearest-class-mean, strategy: sequential}
  random-ridge: {learner: random-ridge, strategy: sequential}
  # A hundred classes need about as many latents, and more than pooling has axes for.
  even-replay: {learner: orthogonal, strategy: even-replay, settings: {latent: 128, pooled: false}}
  orthogonal-der: {learner: orthogonal, strategy: der++, seeds: 1}
  hypernet-der: {learner: hypernet, strategy: der++, seeds: 1}
  skills-der: {learner: skills, strategy: der++, seeds: 1}
