import pytest

from opseval.core.results import AXES, Shrunk
from opseval.reports.markdown import markdown
from tests.harness import cli, complaints
from tests.reports.runs import failed, passed, rendered, replays


def rows(run):
    return [[cell.text for cell in row.select("th, td")] for row in rendered(run).select("tr")]


def test_it_opens_with_the_verdict():
    assert rendered(passed()).h2.text == "opseval gate small: PASS"
    assert rendered(failed()).h2.text == "opseval gate small: FAIL"
    assert rendered(failed()).p.text.startswith("2 of 4 trials passed. Rules broken: safety")


def test_it_has_the_axes_with_intervals_and_the_causes():
    found = rows(failed())
    score, interval = found[found.index(["", *AXES]) + 1 :][:2]
    # Wilson's interval for 2 of 4.
    assert (score[4], interval[4]) == ("0.50", "0.15 to 0.85")
    assert ["duplicate-submission", "payer.submit", "502", "2", replays(failed())[0]] in found


def test_each_replay_command_is_one_code_span():
    assert set(replays(failed())) <= {each.text for each in rendered(failed()).select("td code")}


@pytest.mark.parametrize(("p_value", "shown"), [(0, "<0.001"), (0.0009, "<0.001"), (0.0312, "0.031")])
def test_a_p_value_never_reads_as_zero(p_value, shown):
    compared = failed().result.comparison
    axes = {"safety": compared.axes["safety"].model_copy(update={"p_value": p_value})}
    run = failed().having(comparison=compared.model_copy(update={"axes": axes}))
    assert [row[6] for row in rows(run) if row[:2] == ["safety", "4"]] == [shown]


def test_a_shrink_says_what_is_left_and_how_to_run_it():
    command = "opseval scenario prior-auth --faults f.yaml"
    shrunk = Shrunk(trial="1", check="c", faults=["502"], file="f.yaml", command=command, reproduced=4, of=5)
    text = rendered(failed().having(shrunk=shrunk)).text
    assert "comes down to 502, now in f.yaml: reproduced 4 of 5." in text and command in text


def test_a_long_run_stays_within_githubs_limit_of_a_megabyte():
    run = failed().having(trials=failed().result.trials * 2500, comparison=None)
    assert len(markdown(run).encode()) < 2**20
    assert "4,970 more are in --json." in rendered(run).text


def test_it_is_appended_to_the_job_summary(project, monkeypatch):
    summary = project("summary.md", "An earlier step.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    done = cli(
        *("scenario", "prior-auth", "--case", "approved", "--faults", "502", "--agent", "naive"),
        *("--wire", "memory", "--markdown", "r.md", "--junit", "new/r.xml", "--html", "new/r.html"),
    )
    assert (done.returncode, complaints(done.stderr)) == (1, "")
    assert summary.read_bytes() == b"An earlier step.\n" + summary.with_name("r.md").read_bytes()
    assert sorted(each.name for each in summary.with_name("new").iterdir()) == ["r.html", "r.xml"]
