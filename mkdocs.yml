site_name: evotrace
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder
exclude_docs: tools/
hooks: [docs/tools/site_hooks.py]
watch: [README.md, evotrace]

theme:
  name: material
  font: false  # no request to another host
  features: [navigation.tabs, navigation.footer, navigation.expand, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Guide:
      - Tutorial: guide/tutorial.md
      - Record:
          - DEAP: guide/deap.md
          - pymoo: guide/pymoo.md
          - Another library: guide/libraries.md
          - A hand-written algorithm: guide/own-algorithm.md
          - Quality diversity: guide/archives.md
          - guide/import.md
      - guide/watch.md
      - guide/report.md
      - guide/solutions.md
      - guide/debug.md
      - Compare: guide/compare.md
      - Run a study: guide/study.md
      - guide/figures.md
      - guide/export.md
      - guide/long-runs.md
      - Examples: examples/README.md
  - Methods:
      - Overview: methods/README.md
      - methods/recording.md
      - methods/libraries.md
      - methods/deap.md
      - methods/pymoo.md
      - methods/operators.md
      - methods/importing.md
      - methods/live.md
      - methods/findings.md
      - methods/solutions.md
      - methods/measures.md
      - methods/maps.md
      - methods/landscape.md
      - methods/archives.md
      - methods/compare.md
      - methods/studies.md
      - methods/algorithms.md
      - methods/de-lorenzo.md
      - methods/he.md
      - methods/benchmarks.md
  - Reference:
      - Python:
          - Overview: reference/python.md
          - reference/python-recording.md
          - reference/python-runs.md
          - reference/python-analysis.md
          - reference/python-comparisons.md
          - reference/plots.md
          - reference/python-optimisers.md
      - reference/commands.md
      - reference/findings.md
      - reference/report.md
      - reference/glossary.md
      - reference/export-formats.md
      - reference/store-format.md
      - reference/architecture.md
      - Adding a library: integrations/README.md
      - Changelog: CHANGELOG.md
