# For .github/workflows. Fill in the values under `env`, and name your agent in opseval.toml.
name: soak

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: soak

env:
  SOAK_GIT_URL: https://github.com/YOUR-ORG/opseval.git
  SOAK_COMMIT: COMMIT-OR-TAG

jobs:
  soak:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # In the agent's own environment, where a py: agent finds its packages.
      - name: Install opseval
        run: pip install "opseval-health[openai,anthropic] @ git+$SOAK_GIT_URL@$SOAK_COMMIT"
      - name: Install the agent
        if: hashFiles('requirements.txt') != ''
        run: pip install -r requirements.txt

      - name: Fetch last night's store
        uses: actions/cache/restore@v4
        with:
          path: .opseval
          key: soak-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: soak-
      - name: Soak
        run: opseval soak --duration 5h --concurrency 4 --keep-passes 0.01 --html soak.html
      - name: Prune
        if: ${{ !cancelled() }}
        run: opseval prune --older-than 7d --unfinished
      - name: Keep the store for tomorrow
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: .opseval
          key: soak-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the report and the store
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: soak
          retention-days: 7
          include-hidden-files: true
          path: |
            soak.html
            .opseval/runs.db
