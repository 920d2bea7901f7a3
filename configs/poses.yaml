# Domain Expansion's poster table, on renders of built-in shapes, or with data=FOLDER of ShapeNet's.
kind: multitask
title: Domain Expansion on poses
source: poses
poses: {categories: 10, models: 10, views: 40, side: 80}
targets:
  azimuth: {kind: degrees}
  elevation: {kind: degrees}
  roll: {kind: degrees}
  category: {kind: class}
  id: {kind: class}
objective_sets: [2, 1]
encoder: {name: adapter, dropout: 0}
training: {epochs: 40, unfold_epochs: 10, learning_rate: 0.01, weight_decay: 0.2}
