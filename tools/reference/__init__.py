"""Writes the generated tables of docs/reference. Run it with `python -m tools.reference`.

A page marks each generated part with `<!-- generated: NAME -->` and `<!-- end generated -->`. The rest of the
page is edited in place. Names, types and defaults come from opseval, and their explanations from `notes/`.
"""
