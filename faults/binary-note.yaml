description: A note's text is in a Binary, behind a URL.
careful: Fetches the Binary with its token, and uploads the decoded bytes.
source: https://github.com/mock-health/the-map
witness: {mutant: inline-note, case: pended}
injections:
  - effect: binary-note
