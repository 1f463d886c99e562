description: A create answers with the resource, and with no Location.
careful: Takes the id from the body.
witness: {mutant: needs-location}
injections:
  - operation: chart.write
    first: all
    effect: amend
    if_status: 201
    if_has: id
    headers: {location: null}
