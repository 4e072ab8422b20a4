# Tests every change. On main, it also measures the commit, appends it to the history, and deploys the site.
# The history lives on the branch `history`, which starts from results/asv. In the settings, set Pages to GitHub Actions.
name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: .ci/run

  measure:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: history
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install uv && uv sync
      - name: Append this commit to the history
        run: .ci/append-history
      - name: Check and time the catalogue
        # Status 1 means that a cell failed, which the site is there to show.
        run: uv run refbench run --profile quick --dtype float32 --out "$RUNNER_TEMP/latest" || [ $? -eq 1 ]
      - name: Build the site
        run: |
          uv run refbench report "$RUNNER_TEMP/latest" results/training/* --asv-pages --out results/site
          cat results/site/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v4
        with:
          path: results/site

  deploy:
    needs: measure
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
