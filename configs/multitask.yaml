# Domain Expansion on your own images. data=FILE names a labels file with numeric and categorical
# columns. Every usable column is learned, unless `targets` names some: targets.tilt=degrees
kind: multitask
title: Domain Expansion on a labels file
source: labels
encoder: {name: adapter}
training: {epochs: 40, unfold_epochs: 10}
