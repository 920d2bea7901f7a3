# Bao's composition and reasoning, scored by retrieval among real images.
# Without data=PATH it runs on the bundled images.
kind: composition
title: Composing and editing concepts
seeds: [0, 1, 2]
methods: [orthogonal, one-attribute, decoders, text-arithmetic]
