# What `comparelearn demo` reports: one seed of the quicker methods in sola.yaml.
title: The comparelearn demo
queries:
  - red and not (rubber or plastic)
  - glass and (sphere or torus_knot) and not white
  - yellow and cone
methods:
  discriminant: {learner: discriminant}
  heads: {learner: heads, also_raw: raw-distance}
  zero-shot: {learner: zero-shot, ranking: raw}
  multi-attribute: {learner: multi-attribute}
