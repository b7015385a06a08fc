name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The formatter and the linters give different verdicts from one release to the next.
    container:
      image: debian:12
      options: --init --shm-size=1g
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git make
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the upgrade tests build earlier releases from the history
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bash .ci/run
