# How many skills 23 words need, and what orthogonal pooling adds.
title: The number of skills
seeds: [0, 1, 2]
methods:
  skills-4: {learner: skills, strategy: der++, variant: 4-skills, settings: {skills: 4}}
  skills-8: {learner: skills, strategy: der++, variant: 8-skills, settings: {skills: 8}}
  skills-16: {learner: skills, strategy: der++, variant: 16-skills, settings: {skills: 16}}
  skills-48: {learner: skills, strategy: der++, variant: 48-skills, settings: {skills: 48}}
  unpooled: {learner: skills, strategy: der++, variant: unpooled, settings: {pooled: false}}
  skills-24: {learner: skills, strategy: der++}
