description: Every search has an OperationOutcome among its entries, even when it finds nothing.
careful: Keeps only the entries of the type that it asked for.
source: https://github.com/cqframework/cql-engine/issues/9
witness: {mutant: every-entry}
injections:
  - operation: chart.search
    first: all
    effect: outcome
