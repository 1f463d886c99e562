"""Unicode's normal forms, in time that grows only with a text's length."""

import re
import unicodedata
from typing import Literal

# No combining mark is a word character, but two half-width letters turn into one.
LONG_RUN_OF_MARKS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30})")


def normalized(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Returns a text in a normal form, except that a run of over 30 combining marks is sorted in pieces.

    Python's sort of a run takes quadratic time, and no language has such a run.
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, each) for each in LONG_RUN_OF_MARKS.split(text))
