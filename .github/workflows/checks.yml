name: Checks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: |  # the last is the default
            3.15
            3.14
      - name: Lint, test, and benchmark C against NumPy
        run: bash .ci/run
