# Domain Expansion on faces. data=FOLDER names the normalised MPIIFaceGaze: p00.mat to p14.mat.
kind: multitask
title: Domain Expansion on gaze
source: gaze
targets:
  gaze: {kind: direction, columns: [pitch, yaw]}
  person: {kind: class}
encoder: {name: adapter}
training: {epochs: 20, unfold_epochs: 5}
