# Copy to .github/workflows/indoubt.yml. It needs three files in your repository:
#   requirements.txt                 which installs indoubt
#   my_checker.py                    your checker
#   results/baseline/results.json    from a run that you accept
name: indoubt

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  CHECKER: my_checker.py

defaults:
  run:
    shell: bash

jobs:
  play:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Play one shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: indoubt bench --backend embedded --shard "$SHARD" --out shard
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  compare:
    needs: play
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - name: Score the shards as one run
        run: indoubt score shards/* --checker "$CHECKER" --out results/latest
      - name: Compare with the baseline
        if: ${{ !cancelled() }}
        run: indoubt compare results/baseline results/latest | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results/latest
