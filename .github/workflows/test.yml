# The README's commands, on each system, with the oldest and the newest Python.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
        include:  # the compiler reads CPython's layouts, which differ from one version to the next
          - {os: ubuntu-latest, python: "3.12"}
          - {os: ubuntu-latest, python: "3.13"}
          - {os: ubuntu-latest, python: "3.14"}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}

      - if: runner.os != 'Windows'
        run: make demo test && CHALKGRAD_PURE=1 make test

      # `python` where the README has `py`, which would pick the newest one on the machine.
      - if: runner.os == 'Windows'
        shell: cmd
        run: >-
          python -m venv .venv &&
          .venv\Scripts\pip install -e ".[dev]" &&
          .venv\Scripts\chalkgrad replay &&
          .venv\Scripts\pytest -n auto
