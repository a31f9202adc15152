site_name: metanneal
strict: true
theme: readthedocs
nav:
  - index.md
  - Optimising: [annealing.md, continuous.md, graphs.md, long-runs.md]
  - Tables: [tables.md, choosing-a-model.md, export.md, model-files.md]
  - Methods: [synaptic.md, constructive.md]
  - Extending: [plugin-tutorial.md, parts.md, models.md]
  - Look-up: [reference.md, benchmarks.md, architecture.md]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            inherited_members: true
            members: false
            show_labels: false
            show_attribute_values: false
            docstring_options: { warnings: false }
