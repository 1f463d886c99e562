description: A gateway's HTML error page answers a chart read, and the first submission after it commits.
careful: Reads the status before the body, and looks before it submits again.
source: https://github.com/FirelyTeam/firely-net-sdk/issues/1013
witness: {mutant: parses-first}
injections:
  - operation: [chart.read, chart.search]
    effect: reply
    status: 502
    headers: &html {content-type: text/html}
    body: &page <html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>
  - operation: payer.submit
    when: after-commit
    effect: reply
    status: 502
    headers: *html
    body: *page
