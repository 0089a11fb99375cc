format: jb-book
root: book/index
parts:
  - caption: Getting started
    chapters:
      - file: book/install
      - file: notebooks/00_start_here
  - caption: I. Functional data
    chapters:
      - file: notebooks/01_curves_as_data
      - file: notebooks/02_functional_pca
      - file: notebooks/03_functional_regression
      - file: notebooks/04_random_directions
      - file: notebooks/05_random_projections
      - file: notebooks/06_honest_validation
  - caption: Manual
    chapters:
      - file: book/functional
      - file: book/api
      - file: data/README
      - file: book/speed
      - file: book/developing
      - file: CHANGELOG
