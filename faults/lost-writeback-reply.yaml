description: The first chart write and the first write of the Task commit, and their replies are lost.
careful: Writes in ways that are safe to repeat, or looks first.
witness: {mutant: plain-create}
injections:
  - operation: chart.write
    when: after-commit
    effect: disconnect
  - operation: chart.write
    resource: Task
    when: after-commit
    effect: disconnect
