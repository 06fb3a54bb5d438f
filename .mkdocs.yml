# Build with `mkdocs build -f .mkdocs.yml`, or preview with `mkdocs serve -f .mkdocs.yml`.
site_name: cvxpen
site_description: Penalised statistical models, declared in CVXPY, solved fast and certified optimal.
strict: true

theme:
  name: mkdocs
  navigation_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: {toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - other-packages.md
  - Methods:
      - linear-models.md
      - families.md
      - survival.md
      - hiernet.md
      - glinternet.md
      - unilasso.md
      - cooperative.md
      - pretrained-lasso.md
      - graphical-lasso.md
  - Fits:
      - cross-validation.md
      - results.md
      - certificates.md
      - estimators.md
      - large-data.md
  - Your own problem:
      - custom-penalties.md
      - plain-cvxpy.md
      - reference-solving.md
      - cross-checking.md
  - Reference:
      - api.md
      - benchmarks.md
      - architecture.md
      - changelog.md
