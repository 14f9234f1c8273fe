name: Test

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
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: python:3.11-bookworm
      # The tests' private SLURM creates namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - name: Lint and test
        run: .ci/run
        env:
          # The repository holds no real data, so the tests that read it are skipped.
          WITHOUT_REAL_DATA: "1"
