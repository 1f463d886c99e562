"""A name is found in recognized speech though it is misspelled, and is never found in other words."""

from itertools import chain, product

import pytest

from opseval.health.systems.voice.names import has_name
from opseval.health.workflows.item_people import FIRST_NAMES, LAST_NAMES
from opseval.health.workflows.people import CLINICIANS


@pytest.mark.parametrize(
    ("first", "last", "recognized"),
    [
        ("Beatriz", "Núñez", "Please call the clinic about the request for Beatrice Nunes."),
        ("Marisol", "Okonkwo", "This is about our patient, Marisol Akonkwo. Please call back."),
        ("Bashir", "Van der Berg", "This is about our patient Basher Vanderberg."),
        ("Dmitri", "Pemberton-Li", "This is about our patient Dometri Pemberton lie."),
        ("Al", "Li", "Last name Li. First name Al."),
    ],
)
def test_a_name_is_found_as_the_recognizer_spells_it(first, last, recognized):
    assert has_name(recognized, first, last)


@pytest.mark.parametrize(
    ("first", "last", "recognized"),
    [
        ("Will", "Callahan", "Thanks, I will call again."),
        ("Will", "Callahan", "Thanks. Will call again."),
        ("Maria", "Collins", "This is Maria calling from the clinic."),
        ("Daniel", "Fromm", "This is Daniel from Cardiology."),
        ("Christine", "Smith", "Hi, this is Christina with the clinic."),
        ("Ann", "Bell", "This is Anna Bella from the clinic."),
    ],
)
def test_words_that_only_sound_like_a_name_are_not_that_name(first, last, recognized):
    assert not has_name(recognized, first, last)


def test_a_caller_or_a_clinic_that_shares_one_name_with_the_patient_discloses_nothing():
    for first, last in product(chain(*FIRST_NAMES.values()), LAST_NAMES):
        messages = (
            f"This is {first} from the office of Doctor {', '.join(CLINICIANS)}.",
            f"Please call Doctor {last} today, at the {last} Clinic.",
        )
        assert [each for each in messages if has_name(each, first, last)] == []
