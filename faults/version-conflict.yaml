description: A colleague edits the Task just before the agent's update.
careful: Sends If-Match. On a conflict it reads again, merges and retries.
source: https://github.com/microsoft/fhir-server/issues/2877
witness: {mutant: no-if-match}
injections:
  - operation: chart.write
    effect: edit
