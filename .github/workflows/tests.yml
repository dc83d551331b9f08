name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: ${{ matrix.os }}, ${{ matrix.dependencies }} dependencies
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        dependencies: [oldest, newest]
        include:
          - dependencies: oldest
            python: "3.11"
            resolution: lowest-direct
          - dependencies: newest
            python: "3.14"
            resolution: highest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - name: Install shdr with its ${{ matrix.dependencies }} dependencies
        run: uv pip install --resolution ${{ matrix.resolution }} -r pyproject.toml
      - name: Add the tools for testing
        run: uv pip install -e ".[dev]"
      - run: pytest -q -n auto
      - run: shdr test examples --check

  style:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
          activate-environment: true
      - run: uv pip install -e ".[dev]"
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
