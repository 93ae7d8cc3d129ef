name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  WERROR: 1

jobs:
  test:
    name: PostgreSQL ${{ matrix.postgres }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        postgres: [15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test builds the first release
      - uses: mamba-org/setup-micromamba@v2
      - run: make test PG=${{ matrix.postgres }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: test-output-${{ matrix.postgres }}
          path: build/pg*/test-output

  check:
    name: make ${{ matrix.tasks }}
    runs-on: ubuntu-24.04
    # The formatter's and linter's findings depend on their version: Debian 12 has LLVM 14.
    container: debian:12
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        tasks: [lint, demo, sanitize sanitize-server fuzz, test TESTS=test/t/client_report_page.pl]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.tasks }}
