name: CI
on: [push, pull_request]
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: python:3.11-bookworm
      options: --privileged --hostname localhost # The fault tests mount disks; Slurm needs loopback.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # The upgrade tests run the code of earlier releases.
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
