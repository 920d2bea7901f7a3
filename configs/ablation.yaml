# Each part of the networks, with and without, where its idea says that it should count.
# Without data=PATH it runs on the bundled images.
kind: ablation
title: What each part adds
seeds: [0, 1, 2, 3, 4]
comparisons:
  untaught-hypernet: &untaught
    part: hypernet's text, not plain CLIP
    where: untaught words
    method: {learner: hypernet, new_word_images: 0, settings: &short {steps: 30, pairs: 16}}
    without: {learner: zero-shot, settings: null}
    measures: [new_auc]
  untaught-skills:
    <<: *untaught
    part: skills' text, not plain CLIP
    method: {learner: skills, new_word_images: 0, settings: *short}
  text-hypernet: &text
    part: hypernet's text, not random vectors
    where: 5 images of a new word
    method: {learner: hypernet, strategy: der++, new_word_images: 5, settings: *short}
    without: {settings: {text: false}}
    measures: [new_auc, new_map]
  text-skills:
    <<: *text
    part: skills' text, not random vectors
    method: {learner: skills, strategy: der++, new_word_images: 5, settings: *short}
  pairs:
    part: matched pairs
    where: colour and shape go together
    method: {learner: orthogonal, confounded: 0.1, settings: {<<: *short, unpaired: 0}}
    without: {settings: {unpaired: 1}}
  pooling:
    part: orthogonal pooling
    where: by attribute, no buffer
    method:
      learner: orthogonal
      strategy: sequential
      scenario: attribute-by-attribute
      settings: {steps: 60}
    without: {settings: {pooled: false}}
    measures: [mar, disturbance, edits]
  der-small: &der
    part: DER++, not replay
    where: 2% buffer
    method: &replayed
      learner: orthogonal
      strategy: der++
      scenario: disjoint
      buffer_share: 0.02
      settings: *short
    without: {strategy: replay}
  der-wrong:
    <<: *der
    where: 5% buffer, 20% wrong labels
    method:
      <<: *replayed
      buffer_share: 0.05
      settings: {wrong_labels: 0.2}  # Full lessons, in which the wrong labels get learned.
  skills:
    part: skills, not hypernet
    where: joint, 36 latents
    method: &skills {learner: skills, settings: {steps: 60, pairs: 16, latent: 36, damped: 24}}
    without: {learner: hypernet}
    measures: [mar, parameters]
  fewer-skills:
    part: 24 skills, not 8
    where: joint
    method: *skills
    without: {settings: {skills: 8}}
    measures: [mar, skills_used]
  operators:
    part: learned operators, not logic
    where: untaught formulas
    method:
      learner: skills
      train_on: both
      ranking: formulas
      withheld: 0.8
      settings: {steps: 30, pairs: 4, operators: learned}
    without: {settings: {operators: logical}}
    measures: [withheld_lpr]
