"""A team's own ways to record a result in the chart, described by patterns."""
