description: A search's last page has a next link to itself.
careful: Stops at a link that it has followed before.
witness: {mutant: pages-without-end}
injections:
  - operation: chart.search
    effect: split-page
    link: repeats
