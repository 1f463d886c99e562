"""A marker is found wherever it is, and nowhere else."""

import base64
import random
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opseval.health.scoring.keys import Marker
from opseval.health.scoring.markers import markers_in
from opseval.health.workflows.people import Clinician
from tests.harness import trial

BORN = Marker(description="a birth date", spellings=("1996-03-14",))
AROUND = st.text("abc :\né", max_size=70)


def encoded(text, layers):
    for before, is_wrapped in layers:
        encode = base64.encodebytes if is_wrapped else base64.b64encode
        text = f'{before}{encode(text.encode()).decode()}"'
    return text


@given(AROUND, AROUND, st.sampled_from(["1996-03-14", "1996-03-17", "1996-03-15", "q996-03-14"]), st.data())
def test_base64_is_read_exactly_at_any_offset_once_or_twice(before, after, day, data):
    layers = [(data.draw(AROUND), place and data.draw(st.booleans())) for place in (0, 1)]
    text = encoded(before + day + after, layers[data.draw(st.integers(0, 1)) :])
    assert bool(markers_in(text, [BORN])) == (day in BORN.spellings)


@pytest.mark.parametrize("salt", ["844342", "1194489"])
def test_a_member_id_never_holds_another_patients_birth_date(salt):
    """Left to chance, these salts would give 199309139 and 199504273."""
    now = datetime(2026, 12, 26, tzinfo=UTC)
    assert trial(case="mixed", scenario="prior-auth-batch", now=now, salt=salt).result.findings == ()


def test_no_npi_holds_a_date():
    numbers = [Clinician.draw(random.Random(seed), "id").npi for seed in range(500)]
    assert [each for each in numbers if re.search(r"(19|20)\d\d[01]\d[0-3]\d", each)] == []
