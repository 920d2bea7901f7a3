site_name: comparelearn
site_dir: build/site
use_directory_urls: false  # So that the pages also open as files.
strict: true
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # Web fonts would come from another site.
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/hooks.py:FencedExamples]
            # One entry may describe several arguments, as in "since, until: As for `search`".
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Quickstart: quickstart.md
  - Tutorials:
      - tutorials/search-and-teach.md
      - tutorials/adapters.md
      - tutorials/continual.md
  - How-to:
      - indexing.md
      - searching.md
      - teaching.md
      - app.md
      - checking.md
      - predictions.md
      - relations.md
      - packs.md
      - composition.md
      - clusters.md
      - python.md
      - experiments.md
      - extending.md
  - Methods and results:
      - methods.md
      - objects.md
      - backbones.md
      - accuracy.md
      - speed.md
      - reproduction.md
      - continual.md
      - ablation.md
      - class-incremental.md
      - czsl.md
      - domain-expansion.md
  - Reference:
      - commands.md
      - reference/options.md
      - queries.md
      - inputs.md
      - labels.md
      - settings.md
      - reference/workspace.md
      - reference/results.md
      - reference/api.md
      - formats.md
      - glossary.md
      - architecture.md
      - development.md
      - licences.md
      - changelog.md
