name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, JDK ${{ matrix.jdk }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        jdk: ["17", "25"]
        include:
          - { jdk: "17", python: "3.11" }
          - { jdk: "25", python: "3.13" }
    steps:
      - name: Keep line endings as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.jdk }}
          cache: maven
      # Windows has no make, so these are the Makefile's commands.
      - run: python -m pip install --editable ".[test,lint]"
      - run: mypy
        if: runner.os == 'Linux'
      - run: compileloop doctor examples/broken-compilation-project
      - run: compileloop repair examples/broken-compilation-project
      - run: python -m pytest -q -n auto --maxprocesses 4 --dist worksteal
