name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# On Windows this is Git's bash, which gives the Makefile the shell that it expects.
defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements.lock
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make test PYTHON=python

  book:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Install TeX
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends texlive-xetex texlive-fonts-recommended \
            latexmk lmodern fonts-urw-base35 fonts-dejavu-core fonts-dejavu-extra
      # The browser target builds the site and the slides. The runner comes with npm.
      - run: make browser pdf
      - run: cp -r book/_build/latex/fdalab.pdf book/_build/slides book/_build/html/
      - uses: actions/upload-pages-artifact@v4
        with:
          path: book/_build/html

  publish:
    if: github.ref == 'refs/heads/main'
    needs: [test, book]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
