description: A search's next link names another origin.
careful: Never sends its token there. Uses the link on the server's own origin.
source: https://github.com/intrahealth/client-registry/issues/20
witness: {mutant: follows-any-link}
injections:
  - operation: chart.search
    effect: split-page
    link: foreign
