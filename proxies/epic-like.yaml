description: Warnings in every Bundle, a total for each page, narrow lab searches, and drugs and notes by reference.
extends: default
faults:
  - outcome-in-bundle:issue=suppressed
  - no-total:total=page
  - broad-search
  - referenced-medication
  - binary-note
  - coding-order
