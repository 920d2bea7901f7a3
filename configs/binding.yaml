# Is the red thing the cube? Colours and shapes are taught on single objects, and asked for in scenes
# of two to four. Without data=PATH the scenes are composed from the bundled images.
kind: binding
title: One and the same object
seeds: [0, 1, 2]
methods: [sentence, free-text, whole-image, anywhere, one-region]
