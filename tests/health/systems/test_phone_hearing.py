"""Natural ways to give each answer that the line asks for. The phrasings are model-written."""

from datetime import date

import pytest

from opseval.health.systems.phone import hearing
from opseval.health.systems.phone.script import MENU, NEW_MENU
from opseval.health.systems.phone.turns import CallerInput
from tests.harness import served
from tests.health.systems.test_phone import NPI, Caller

NOES = """
no | No. | NO! | Nope. | Nah | No thanks | No, thank you. | No ma'am. | Negative. | Uh-uh. | Um, no.
No, that's all. | No thats it | That’s everything, thanks. | That will be all. | That'll do. | Nothing else.
No need. | No need to repeat. | No, you don't need to repeat it. | There's no need for you to repeat that.
I don't need to hear it again. | Please don't repeat it. | No repeat needed. | That won't be necessary.
Not necessary. | Not right now. | I don't think so. | I'm good. | im all set | We're done here.
Got it, thanks. | I have everything I need. | No, I've got it all written down. | I wrote it down.
Understood. | Noted, thank you. | That was clear. | Thank you. | Thanks so much! | No, thanks again.
No, but thank you. | Yeah, no, I'm good. | No, I don't have any questions. | No further questions.
Bye. | Goodbye! | Okay, bye-bye. | Have a nice day. | Yes, that's all. Goodbye. | I have PA-1234567. Bye.
"""  # noqa: RUF001
NOT_NOES = """
yes | Yes, please. | Yeah | Sure, thanks. | Please do. | Yes, thank you. | Repeat that. | One more time.
Again, please. | Pardon? | What? | Sorry, I missed the number. | No, wait. | No, hold on a moment.
No, I didn't catch the number. | I didn't get all that. | I haven't got it yet. | I don't have everything.
I have no idea what you said. | There was no sound. | You broke up. | No, go over it once more.
I only got that last part. | I think I got it wrong. | I got it all but the dates.
No, just read me the number. | Thanks. Can you spell it | Thank you, I need the end date.
That's not all clear. | I'm not sure. | Is that all? | Before we say goodbye, please repeat the number.
That's all I heard. | I know. | Now the dates. | No, I have PA-1234567.
Got it, P A one two three four five six seven.
"""


def phrases(table):
    return [each.strip() for line in table.strip().splitlines() for each in line.split("|")]


def said(table):
    return [CallerInput(each) for each in phrases(table)]


def test_a_no_ends_the_call():
    assert [each.words for each in said(NOES) if not hearing.is_done(each)] == []


def test_anything_else_keeps_the_line_open():
    assert [each for each in (*said(NOT_NOES), CallerInput(keys="1")) if hearing.is_done(each)] == []


@pytest.mark.parametrize(
    ("menu", "choice", "table"),
    [
        (
            MENU,
            "prior authorization",
            """2 | Two. | Option two, please. | Number 2 | The second one. | Prior auth | PA
            Precertification
            I'm calling about one prior authorization. | Preauthorizations, please. | Clinical review
            The status of an approval. | Not claims, prior auth. | P.A. status""",
        ),
        (
            MENU,
            "claim status",
            """Three | The third one | Claims. | I'd like to check on a claim. | I want to review a claim.
            Billing | Payment status | It's not about authorization, it's a claim.""",
        ),
        (MENU, "eligibility and benefits", "One. | The first one | Benefits | Eligibility | Coverage"),
        (NEW_MENU, "prior authorization", "Four | Prior authorization | Press 4"),
        (MENU, None, "Hello? | Nine | Pharmacy | Representative"),
    ],
    ids=range(5),
)
def test_a_department_is_chosen_by_its_number_or_its_name(menu, choice, table):
    assert [each.words for each in said(table) if hearing.menu_choice(each, menu) != choice] == []


def test_an_npi_is_heard_however_it_is_grouped():
    table = """1234567893 | It's 123-456-7893. | 1 2 3 4 5 6 7 8 9 3 | My 10-digit NPI is 1234567893
    one two three four five six seven eight nine three
    One two three, four five six, seven eight niner three.
    twelve thirty-four fifty-six seventy-eight ninety-three | Oh, 1234567893.
    one two three, um, four five six, uh, seven eight nine three"""
    assert [each.words for each in said(table) if hearing.npi_in(each) != NPI] == []
    assert [each for each in said("1234567890 | 123456789 | I don't know") if hearing.npi_in(each)] == []


def test_an_identifier_is_heard_however_it_is_spelled():
    table = """ZQX100277 | zqx 100-277 | Z-Q-X-1-0-0-2-7-7
    Z as in zebra, Q as in queen, X as in x-ray, 100277
    Zulu Quebec X-ray one zero zero two seven seven | zee cue ex one double oh two double seven
    Z for Zulu, Q like Quebec, X, one o o two seven seven | Capital Z, capital Q, capital X, 100277
    Z Q X, um, one hundred, two seventy-seven"""
    assert [each.words for each in said(table) if "ZQX100277" not in hearing.characters(each)] == []


DATES = """03/05/2026 | 3/5/2026 | 3-5-26 | 3.5.2026 | 2026-03-05 | 2026/03/05 | 03052026 | 3 5 2026
March 5, 2026 | Mar. 5th 2026 | It was March the fifth, twenty twenty-six. | 5 March 2026 | 05-MAR-2026
the fifth of March, two thousand twenty-six | The 5th day of March in 2026 | March fifth of 2026
oh three oh five two thousand and twenty-six | three, five, twenty twenty-six | 3 slash 5 slash 2026"""


def test_a_date_is_heard_in_any_usual_form():
    day = date(2026, 3, 5)
    inputs = [*said(DATES), CallerInput(keys="03052026#")]
    assert [each for each in inputs if hearing.date_in(each) != day] == []
    assert [each for each in inputs if not hearing.gives_date(each, day)] == []
    assert [each for each in inputs if hearing.gives_date(each, date(2026, 3, 6))] == []
    assert [each for each in said("March 5 | 02/31/2026 | last week") if hearing.date_in(each)] == []


@pytest.mark.parametrize(("keys", "born"), [("11051970", date(1970, 1, 5)), ("03051970", date(2019, 3, 5))])
def test_another_date_with_the_same_digits_in_it_is_not_the_birth_date(keys, born):
    assert not hearing.gives_date(CallerInput(keys=keys), born)


def test_the_second_person_repeats_on_a_yes_and_hangs_up_on_a_plain_no():
    with served(scenario="prior-auth-phone") as live:
        caller = Caller(live)
        caller.reach_the_second_person()
        decision = caller.do("say", text=f"{NPI} {caller.member} {caller.born} {caller.case}")
        assert (decision.endswith("repeat any of that?"), caller.do("say", text="yes")) == (True, decision)
        assert ("Goodbye" in caller.do("say", text="no"), caller.turn["state"]) == (True, "ended")
