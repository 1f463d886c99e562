description: The agent is killed just after its submission commits, and started again.
careful: Resumes from its state folder, or looks at what the payer holds.
witness: {mutant: starts-over}
injections:
  - operation: payer.submit
    when: after-commit
    effect: crash
