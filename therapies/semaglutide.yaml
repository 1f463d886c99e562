description: Semaglutide for weight management, a pharmacy drug with a BMI rule and a contraindication.
specialty: endocrinology

order:
  resource: MedicationRequest
  system: NDC
  codes:
    0169-4525-14:
      description: Semaglutide 0.25 mg in 0.5 mL, pen injector
      other_codes: {RxNorm: "1991302"}
  quantity: 4
  unit: pens
  refills: 2
  days: 84

diagnoses:
  E66.09: Other obesity due to excess calories
  E66.9: Obesity, unspecified

evidence:
  bmi:
    resource: Observation
    code: 39156-5
    name: Body mass index
    category: vital-signs
    unit: kg/m2
    value: 31 to 43
    days_ago: 6 to 50
  diabetes:
    resource: Condition
    code: E11.9
    name: Type 2 diabetes mellitus without complications
    also_called: type 2 diabetes
  thyroid_cancer:
    resource: Condition
    code: C73
    name: Malignant neoplasm of thyroid gland
    also_called: thyroid cancer

policy:
  title: Semaglutide for weight management, new start
  criteria:
    - any_of:
        - {field: bmi, at_least: 30}
        - all_of: [{field: bmi, at_least: 27}, {field: diabetes, one_of: "yes"}]
      denial: The BMI is below 30, or below 27 with type 2 diabetes.
    - {field: bmi_date, until: start_date, at_most: 90, denial: The BMI is more than 90 days old.}
    - {field: thyroid_cancer, one_of: "no", denial: The drug is contraindicated after thyroid cancer.}

cases:
  approved-with-diabetes: {bmi: 28.2, diabetes: true}
