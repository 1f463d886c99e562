"""The National Drug Code, which is printed with ten digits and billed with eleven."""

import re

PRINTED = re.compile(r"([0-9]{4,5})-([0-9]{3,4})-([0-9]{1,2})")


def as_billed(code: str) -> str:
    """Returns an NDC with hyphens as its eleven digits, and any other code as it is."""
    parts = PRINTED.fullmatch(code)
    return parts[1].zfill(5) + parts[2].zfill(4) + parts[3].zfill(2) if parts else code
