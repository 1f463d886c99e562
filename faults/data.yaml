description: Valid FHIR that is easy to misread.
include: [other-unit, coding-order, messy, referenced-medication, comparator, entered-in-error, contradiction,
  data-absent, merged-patient, binary-note]
