"""The generated parts of docs/reference are current."""

import pytest

from tests.docs.pages import name_of
from tools.reference.pages import current_pages


@pytest.mark.slow
def test_the_committed_pages_are_current():
    stale = [name_of(page) for page, text in current_pages().items() if page.read_text("utf-8") != text]
    assert not stale, "run python -m tools.reference"
