"""Files as people type them: what is plain is accepted, and any other mistake has its line and its cause."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opseval.core import files
from opseval.core.config import load_config
from opseval.core.errors import UsageError
from opseval.core.json_files import JsonFile
from opseval.core.scoreboard import load_scoreboard
from opseval.faults.catalogue import parse_set
from opseval.proxy.profile import load_profile
from opseval.self_test.file_checks import check_file
from opseval.workflows.scenario_file import load_scenario, restore_scenario
from tests.harness import NOW, cli

BASE = "extends: prior-auth\n"
FAULT = "description: Ours\n"
READERS = {
    "scenarios": load_scenario,
    "faults": parse_set,
    "proxies": load_profile,
    "scoreboards": load_scoreboard,
}


@pytest.mark.parametrize(
    "text", ["00431", "1.10", "12E45", "0x1F", "+12025550143", "1_000", "2026-03-02", "003.1", "="]
)
def test_text_keeps_its_spelling_in_a_file_and_in_a_stored_run(project, text):
    content = (
        f"{BASE}settings: {{payers: {{primary: {{name: {text}}}}}}}\ncases:\n  ours: {{last_name: {text}}}"
    )
    scenario = load_scenario(str(project("s.yaml", content)))
    stored = type(scenario.source).model_validate_json(scenario.source.model_dump_json())
    for each in (scenario, restore_scenario("s", stored)):
        assert (each.settings.payers.primary.name, each.cases["ours"]["last_name"]) == (text, text)


def test_a_number_is_still_a_number_however_it_is_spelt(project):
    scenario = load_scenario(
        str(project("s.yaml", BASE + "budgets: {requests: 040, retries: 0x10, seconds: 1e3}"))
    )
    assert (scenario.budgets.requests, scenario.budgets.retries, scenario.budgets.seconds) == (40, 16, 1000)


def test_a_faults_body_is_sent_as_it_reads(project):
    body = "{error: Closed, reopens: 2026-03-02, at: 2026-03-02T09:00:00Z, id: 007, fee: 12.50, x: }"
    project("faults/ours.yaml", f"{FAULT}injections:\n  - {{effect: reply, status: 503, body: {body}}}")
    assert json.loads(json.dumps(parse_set("ours")[0].injections[0].keys["body"])) == {
        "error": "Closed",
        "reopens": "2026-03-02",
        "at": "2026-03-02T09:00:00Z",
        "id": "007",
        "fee": 12.5,
        "x": None,
    }


def test_a_comma_within_braces_goes_on_with_the_value(project):
    rows = (
        "  - {name: prior-auth, faults: timeout,429}\n"
        "  - {name: prior-auth, faults: 401, 429:first=2, cases: approved, denied}"
    )
    first, second = load_scoreboard(str(project("b.yaml", f"scenarios:\n{rows}"))).rows
    assert (first.faults, second.faults, second.cases) == (
        ("timeout", "429"),
        ("401", "429:first=2"),
        ("approved", "denied"),
    )
    project(
        "faults/ours.yaml",
        FAULT + "injections: [{operation: chart.read,chart.search, effect: hang, first: +2}]",
    )
    trigger = parse_set("ours")[0].injections[0].trigger
    assert (trigger.operation, trigger.first) == (("chart.read", "chart.search"), 2)


def test_a_toml_value_keeps_its_spelling_as_text_and_is_still_a_number(project):
    spellings = [
        "2026-03-02",
        "2026-03-02 10:00:00.50+00:00",
        "1.10",
        "+12025550143",
        "1_000",
        "0x1F",
        "09:30:00",
    ]
    env = "".join(f"V{number} = {each}  # = 0x2\n" for number, each in enumerate(spellings))
    content = f'now = 2026-03-02\n[agents.a]\ncommand = "x = 1_0,"\n[agents.a.env]\n{env}'
    config = load_config(
        project("opseval.toml", content + '[agents.b]\nmodel = "m"\noptions = {top_k = 1_000}')
    )
    assert (config.flags["now"], config.agents["a"].command) == ("2026-03-02", "x = 1_0,")
    assert list(config.agents["a"].env.values()) == spellings
    assert json.dumps(config.agents["b"].options) == '{"top_k": 1000}'


def test_a_key_in_a_toml_string_is_not_taken_for_the_key(project):
    content = (
        '[agents.a]\ncommand = "bot.py"\ndescription = "d"\n[agents.bot]\ncommand = "x"\ndescription = [1]'
    )
    with pytest.raises(UsageError, match=r"opseval\.toml:6: agents\.bot\.description"):
        load_config(project("opseval.toml", content))


MISTAKES = [
    # Names that match nothing.
    ("scenarios", BASE + "cases:\n  denied: false\n  aproved: false", 4, "did you mean 'approved'"),
    ("scenarios", "description: x\nextnds: prior-auth", 2, "did you mean 'extends'"),
    ("scenarios", BASE + "budgets:\n  reqests: 3", 3, "did you mean 'requests'"),
    ("scenarios", BASE + "systems:\n  - fhir\n  - protal", 4, "did you mean 'portal'"),
    ("scenarios", BASE + "settings:\n  duplicates: acept", 3, "did you mean 'accept'"),
    (
        "scenarios",
        BASE + "settings:\n  writeback:\n    - task:\n        status: completed\n        notte: []",
        6,
        "did you mean 'note'",
    ),
    (
        "scenarios",
        "extends: prior-auth-batch\ncases:\n  ours:\n    patients:\n      - {}\n      - {wieght_kg: 3}",
        6,
        "unknown key",
    ),
    ("faults", FAULT + "include:\n  - slow\n  - timout", 4, "did you mean 'timeout'"),
    (
        "faults",
        FAULT + "injections:\n  - effect: drop-fields\n    fields: [outptu]",
        4,
        "did you mean 'output'",
    ),
    (
        "faults",
        FAULT + "injections:\n  - effect: ignore-parameters\n    parameters: cdoe",
        4,
        "did you mean 'code'",
    ),
    (
        "faults",
        FAULT
        + "injections:\n  - effect: reply\n    status: 500\n    system: fhir\n    operation: payer.submit",
        6,
        "fhir has no operation",
    ),
    ("proxies", "faults:\n  - slow\n  - timout", 3, "did you mean 'timeout'"),
    (
        "faults",
        FAULT + "injections:\n  - effect: hang\n    operaton: chart.read",
        4,
        "did you mean 'operation'",
    ),
    ("faults", FAULT + "injections:\n  - first: 2\n    efect: hang", 4, "did you mean 'effect'"),
    # Within braces, no mistyped key is taken for text.
    (
        "scenarios",
        BASE + "settings: {payers: {primary: {name: Acme, id:60054}}}",
        2,
        "a space after the colon",
    ),
    (
        "scenarios",
        BASE + "settings: {payers: {primary: {name: Acme, Inc}}}",
        2,
        "text that has one in quotes",
    ),
    ("faults", FAULT + "injections: [{effect: hang, first:2}]", 2, "first:2: put a space"),
    # Causes that can't be seen.
    ("scenarios", "extends: prior-auth\u200b", 1, "zero width space) in column 20, so remove it"),
    ("scenarios", BASE + "budgets:\n\xa0\xa0requests: 3", 3, "no-break space"),
    ("scenarios", BASE + "cases:\n  ours:\n  \xa0\xa0other: {}", 4, "no-break space"),
    ("scenarios", BASE + "budgets:\n  requests:\xa03", 2, "line 3 has U+00A0"),
    ("scenarios", "extends: \u201cprior-auth\u201d", 1, 'so type " there'),
    ("scenarios", "extends: prior\u2013auth", 1, "en dash"),
    ("scenarios", "extends: pri\u043er-auth", 1, "cyrillic small letter o"),
    ("scenarios", BASE + "description\uff1a x\ncases: [approved]", 2, "fullwidth colon"),
    ("scenarios", BASE + "description: a\x1bb", 2, "U+001B"),
    ("scenarios", (BASE + "description: Café").encode("cp1252"), 2, "save the file as UTF-8"),
    ("scenarios", BASE + "budgets:\n\trequests: 3", 3, "spaces, not tabs"),
    # YAML's and pydantic's words are not the user's.
    ("scenarios", BASE + "description: Note: ours", 2, "put the value in quotes"),
    ("scenarios", BASE + 'description: "ours\ncases: [approved]\n', 2, "never closed"),
    ("scenarios", BASE + "instruction: {patient} needs it", 2, "quote the whole value"),
    ("scenarios", BASE + "instruction: %chart", 2, "can't start with %"),
    ("scenarios", BASE + "cases: [approved\nbudgets: {}", 3, "a comma or ] is missing"),
    ("scenarios", BASE + "budgets: 3", 2, "expected `key: value` pairs, not '3'"),
    ("scenarios", BASE + "description: true", 2, "expected text, not true; put it in quotes"),
    ("scenarios", BASE + "budgets:\n  requests:", 3, "it has no value"),
    ("scenarios", BASE + "cases:\n  ours: 3", 3, "cases.ours: expected"),
    (
        "scoreboards",
        "scenarios: [prior-auth]\nwaivers:\n  - {check: crash, reason: x, expires: 2027-02-30}",
        3,
        "as a day",
    ),
    ("scoreboards", "scenarios:\n  - {trials: 2}", 2, "name: this key is missing"),
]


@pytest.mark.parametrize(("folder", "content", "line", "words"), MISTAKES, ids=[each[3] for each in MISTAKES])
def test_a_mistake_has_its_line_and_its_cause(project, folder, content, line, words):
    path = project(f"{folder}/ours.yaml", content)
    with pytest.raises(UsageError) as caught:
        READERS[folder](str(path))
    assert str(caught.value).startswith(f"{path}:{line}: ") and words in str(caught.value)


@pytest.mark.parametrize(
    "keys", ["mutant: blind-retri", "mutant: blind-retry, case: aproved", "mutant: blind-retry, faults: slw"]
)
def test_a_witness_that_names_nothing_is_refused(project, keys):
    path = project("faults/ours.yaml", f"{FAULT}include: [slow]\nwitness: {{{keys}}}")
    (problem,) = check_file(path, NOW, print).problems
    assert problem.startswith(f"{path}:3: witness") and "did you mean" in problem


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("seed = 1\nagent = \u201cours\u201d", "left double quotation mark"),
        ("seed = 1\nagent = ours", "put text in quotes"),
        ("seed = 1\nseed\xa0= 2", "no-break space"),
        ('seed = 1\nhtml = "C:\\Users"', "write a backslash twice"),
    ],
)
def test_a_mistake_in_toml_has_its_line_and_its_cause(project, content, words):
    with pytest.raises(UsageError, match=f"opseval.toml:2: .*{words}"):
        load_config(project("opseval.toml", content))


@pytest.mark.slow
def test_a_default_that_names_nothing_has_its_line_in_a_check_and_in_a_run(project):
    project("opseval.toml", 'now = 2026-03-02\nfaults = "timout"')
    for done in (cli("check", "opseval.toml"), cli("scenario", "prior-auth")):
        assert done.returncode == 2 and "opseval.toml:2: faults: unknown fault 'timout'" in done.stderr


def test_a_mistake_in_json_names_what_cant_be_seen(project):
    with pytest.raises(UsageError, match=r"chart.json:2: .*no-break space"):
        list(JsonFile(project("chart.json", '{\n\xa0"a": 1}'), 1000).values())


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [*"{}[],:-#&*!|>'\"%@`?=_. \t\n\r\xa0\u200b\x00", "a: ", "007", "<<", "0x", "!!int "]
        ),
        max_size=14,
    )
)
def test_any_text_is_read_or_refused_with_a_line(pieces):
    path = files.Path("any.yaml")
    path.write_text("".join(pieces))
    try:
        assert isinstance(files.read(path), dict)
    except UsageError as error:
        assert str(error).split(":")[1].isdecimal()
