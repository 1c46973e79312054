# `pre-commit install` runs these before each commit, with the tools that CI uses.
repos:
  - repo: local
    hooks:
      - id: lint
        name: make lint
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
      - id: test-unit
        name: make test-unit
        entry: make test-unit
        language: system
        types: [python]
        pass_filenames: false
