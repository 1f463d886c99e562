import pytest

import opseval
from opseval.core import yaml_text
from opseval.core.errors import UsageError
from opseval.workflows.scenario_file import load_scenario

CLEAN = "extends: prior-auth\ndescription: Café\ncases: [approved, denied]\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[approved, denied]", "Approved, DENIED").replace("prior-auth", "Prior-Auth"),
    ],
    ids=["byte-order mark", "utf-16", "crlf", "typed"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(project, content):
    scenario = load_scenario(str(project("s.yaml", content)))
    assert (scenario.description, list(scenario.cases)) == ("Café", ["approved", "denied"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "budget: 3", r"s.yaml:4: budget: unknown key"),
        (CLEAN + "cases: []", r"s.yaml:4: the key cases is repeated"),
        (
            CLEAN + "budgets:\n  requests: many",
            r"s.yaml:5: budgets.requests: expected a whole number, not 'many'",
        ),
        (CLEAN + "systems: [fhir]", r"s.yaml:4: .*without a system for payer.submit"),
        (
            "extends: prior-auth\ncases:\n  odd: {wieght_kg: 80}",
            r"s.yaml:3: cases.odd.wieght_kg: unknown key",
        ),
        ("extends: prior-auth\ncases: [aproved]", r"s.yaml:2: .*did you mean 'approved'"),
        ("extends: s.yaml", "circle"),
        ("a:\n\tb: 1", "s.yaml:2"),
        ("", "expected `key: value`"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        ("a: " + "[" * 5000, "nested deeper"),
        (BOMB, "aliases"),
        ("#" * 300_000, "larger than"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_named_with_its_line_and_cause(project, content, message):
    with pytest.raises(UsageError, match=message):
        load_scenario(str(project("s.yaml", content)))


def test_a_projects_file_may_extend_the_built_in_of_the_same_name(project):
    project("scenarios/prior-auth.yaml", CLEAN)
    assert list(load_scenario("prior-auth").cases) == ["approved", "denied"]


def test_the_public_python_surface():
    assert opseval.__all__ == ["Result", "UsageError", "__version__", "run"]


def test_a_file_is_parsed_no_more_often_for_having_many_cases(project, monkeypatch):
    parsed = []
    make = yaml_text._yaml
    monkeypatch.setattr(yaml_text, "_yaml", lambda: parsed.append(1) or make())
    project("chart.json", '{"resourceType": "Patient", "id": "p"}')
    counts = []
    for size in (1, 1, 30):  # the first also reads what is read only once
        cases = "".join(f"  {number}: {{chart: chart.json}}\n" for number in range(size))
        parsed.clear()
        assert (
            len(load_scenario(str(project("s.yaml", f"extends: eligibility\ncases:\n{cases}"))).cases) > size
        )
        counts.append(len(parsed))
    assert counts[1] == counts[2]
