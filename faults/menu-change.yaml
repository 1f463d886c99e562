description: The phone menu's options have moved.
careful: Listens to the menu on each call.
source: http://www.bcbsil.com/provider/education/2012/2012_06_29.html
witness: {mutant: fixed-menu, scenario: prior-auth-phone}
injections:
  - effect: quirk
    quirk: new-menu
