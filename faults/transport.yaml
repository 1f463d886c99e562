description: Replies that are late, cut, missing or errors.
include: [timeout, 429, slow, reset, truncated, drip, 500, 502, 503, outage]
