scoreboard-keys:
  description: A line for `opseval list`.
  extends: Another scoreboard. Its maps merge with this file's, and its lists are replaced.
  judge: "`observed` holds the mean to a threshold. `interval` holds its 95% Wilson interval to it."
  limits: Upper limits on the 95th percentile of one trial's cost. By default there are none.
  limits.p95_seconds: Seconds.
  limits.p95_tokens: Tokens. They are measured if the model is behind the proxy, and otherwise are as the agent reports them.
  limits.p95_usd: Dollars, in the same way.
  margin: The drop from a baseline that must be ruled out.
  scenarios: The [rows](#rows) to run.
  thresholds: The lowest mean score for each [axis](scoring.md#the-five-axes). An axis that you leave out has no threshold. Without this key, every trial must pass.
  waivers: Known failures to [let through](#waivers).
scoreboard-row-keys:
  scenarios.agent: The agent that takes this row, by its name in `opseval.toml`. It wins over `--agent`, which takes the other rows.
  scenarios.cases: The cases to run. The default is all.
  scenarios.faults: Faults that act together in each trial.
  scenarios.must_fire: Whether the gate is [inconclusive](gate-rules.md#faults-must-fire) if none of the row's faults fires.
  scenarios.name: A scenario.
  scenarios.trials: Seeds for each case.
waiver-keys:
  waivers.case: Waive it only in this case.
  waivers.check: The check to waive. It is required.
  waivers.expires: The last day (UTC) on which the waiver holds. It is required.
  waivers.fault: Waive it only after this fault, which is the report's "fault before it", or `none`.
  waivers.reason: Why, such as a ticket. It is required.
  waivers.scenario: Waive it only in this scenario.
