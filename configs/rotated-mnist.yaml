# Domain Expansion on digits turned by up to 90 degrees either way.
# MNIST is downloaded, unless data=FILE.npz gives the arrays `images` and `labels`.
kind: multitask
title: Domain Expansion on Rotated MNIST
source: rotated-mnist
encoder: {name: cnn}
training: {epochs: 80, shift: 0, learning_rate: 0.005, weight_decay: 0.1}
