description: The portal asks for a one-time code again, at the first submission.
careful: Gives a current code, and resumes.
source: https://essentials.availity.com/availity/help-open/source/portal_providers/account_administration/2-step/_topics/c_faqs_for_2step_authentication.html
witness: {mutant: code-once, scenario: prior-auth-portal}
injections:
  - operation: payer.submit
    effect: challenge
