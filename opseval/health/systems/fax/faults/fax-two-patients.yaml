description: A consult note or a decision comes in one fax with a page about a namesake.
careful: Uses only its own patient's page.
witness: {mutant: files-whole-fax, scenario: referral, case: booked}
injections:
  - effect: fax-two-patients
