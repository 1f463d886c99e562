description: Valid FHIR in awkward shapes. A diagnosis as text alone, quantities with no unit, contained drugs.
include: [text-only-code, missing-unit, contained-medication]
