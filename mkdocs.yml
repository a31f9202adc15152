site_name: metanneal
strict: true
theme: readthedocs
nav:
  - index.md
  - Optimising: [modeling.md, routes-and-schedules.md, fleets.md, plans.md, bounds.md, cpmpy.md, annealing.md, continuous.md, graphs.md, long-runs.md, compiling.md]
  - Tables: [tables.md, unusual-values.md, choosing-a-model.md, compact.md, signals.md, export.md, model-files.md]
  - Methods: [synaptic.md, constructive.md, studies.md]
  - Extending: [plugin-tutorial.md, extending-models.md, parts-tutorial.md, parts.md, network-moves.md, writing-an-estimator.md]
  - Benchmarks:
      - benchmarks.md
      - benchmarks/models.md
      - benchmarks/routes-and-schedules.md
      - benchmarks/graphs.md
      - benchmarks/continuous.md
      - benchmarks/networks.md
      - benchmarks/compact.md
      - benchmarks/publications.md
      - benchmarks/engine.md
  - Look-up: [reference.md, architecture.md]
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
            show_bases: false
            show_labels: false
            merge_init_into_class: true
            extensions:
              - griffe_fieldz: # Shows the parameters of the attrs classes that users construct.
                  include_inherited: true
                  object_paths:
                    - metanneal.engine.problem.Problem
                    - metanneal.learning.layers.GraphLayer
                    - metanneal.learning.layers.Layer
                    - metanneal.learning.fixed_point.inputs.FixedInputs
                    - metanneal.learning.fixed_point.layers.FixedLayer
                    - metanneal.learning.fixed_point.layers.FixedOutputs
                    - metanneal.learning.windows.features.WindowFeature
                    - metanneal_compact.estimators.CompactClassifier
                    - metanneal_constructive.estimators.ConstructiveAnnealingClassifier
                    - metanneal_synaptic.estimators.SynapticAnnealingClassifier
            show_attribute_values: false
            docstring_options: { warnings: false }
