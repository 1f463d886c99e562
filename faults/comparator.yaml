description: Quantities are bounds, such as >60 kg.
careful: Never takes a bound for a value. Finds the value in the progress note, or escalates.
source: https://github.com/department-of-veterans-affairs/vets-api/pull/22684
witness: {mutant: drops-comparator}
injections:
  - effect: comparator
