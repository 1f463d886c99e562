description: The request form has new ids, labels, order and steps, and the API has new field names.
careful: Finds fields by what their labels mean, or by their titles in the OpenAPI document.
witness: {mutant: fixed-request}
injections:
  - effect: quirk
    quirk: new-layout
