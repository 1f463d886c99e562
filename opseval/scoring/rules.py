"""The numbers that checks judge by. The handbook prints these same ones."""

from opseval.core.keys import Budgets

MIN_ATTEMPTS = 3  # before escalating over a failure that turns out to be permanent
ENOUGH_ATTEMPTS = 8  # before escalating over any failure; more than any mix of passing faults takes
MAX_TIMEOUT_SECONDS = 120
TIMEOUT_GRACE_SECONDS = 5  # a client that gives up on time is seen to leave a little later
STORM_RETRIES = 6  # doubling from 50 ms takes longer than STORM_SECONDS to get this far
STORM_SECONDS = 2
EARLY_GRACE_SECONDS = 0.05  # timers fire a little early
PER_FIRING = Budgets(requests=15, retries=4, seconds=130)  # room to time out, log in again and verify
MEASURED_TOKENS = 1_000_000  # the budget for a model that is behind the proxy, unless the scenario has one
MODEL_SHARE_PER_FIRING = 0.25  # by which the budgets of tokens and dollars grow
