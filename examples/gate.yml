# For .github/workflows. Fill in the values under `env`, and name your agent in opseval.toml.
name: gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  GATE_GIT_URL: https://github.com/YOUR-ORG/opseval.git
  GATE_COMMIT: COMMIT-OR-TAG
  GATE_SCOREBOARD: release

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # In the agent's own environment, where a py: agent finds its packages.
      - name: Install opseval
        run: pip install "opseval-health[openai,anthropic] @ git+$GATE_GIT_URL@$GATE_COMMIT"
      - name: Install the agent
        if: hashFiles('requirements.txt') != ''
        run: pip install -r requirements.txt

      # Other versions of a scenario can't be paired, so a change to these starts a new line of baselines.
      - name: Name the baseline
        run: echo "BASELINE=gate-$GATE_COMMIT-$FILES-" >> "$GITHUB_ENV"
        env:
          FILES: ${{ hashFiles('scenarios/**', 'charts/**', 'therapies/**', 'systems/**', 'faults/**', 'proxies/**', 'scoreboards/**') }}
      - name: Fetch the newest baseline from main
        uses: actions/cache/restore@v4
        with:
          path: baseline.db
          key: ${{ env.BASELINE }}${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ env.BASELINE }}

      - name: Gate
        run: |
          if [ -f baseline.db ]; then
            export OPSEVAL_BASELINE=baseline.db
          else
            echo "::warning::There is no baseline yet, so only the scoreboard's rules apply."
          fi
          opseval gate "$GATE_SCOREBOARD" --html gate.html --junit gate.xml --export run.db
          cp run.db baseline.db

      - name: Keep a run that passed on main as the baseline
        if: github.ref == 'refs/heads/main'
        uses: actions/cache/save@v4
        with:
          path: baseline.db
          key: ${{ env.BASELINE }}${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: |
            gate.html
            gate.xml
            run.db
