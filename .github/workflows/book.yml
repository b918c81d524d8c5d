name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    outputs:
      fresh: ${{ steps.fresh.outcome }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests open files that earlier releases stored
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make test-all
      - id: fresh
        run: .venv/bin/gardenpath stale
        continue-on-error: true
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  # The Makefile needs a POSIX shell, so these call pip and pytest themselves.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt -r requirements-dev.txt
      - run: pytest -n 2 --dist loadfile -m "not slow"

  # Needs Settings > Pages > Source set to GitHub Actions.
  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - if: needs.test.outputs.fresh != 'success'
        run: |
          echo "::error::Some runs are stale. Run gardenpath regenerate, and commit the result."
          exit 1
      - id: deploy
        uses: actions/deploy-pages@v4
