"""The HTML page, in Chromium with no network."""

from dataclasses import replace
from functools import cache

import pytest
from playwright.sync_api import expect

from opseval.agents.base import Agent, AgentEnd
from opseval.core.results import AXES
from opseval.core.scoreboard import GateRules, Waiver
from opseval.reports.page import page, selection
from opseval.runs.requests import Selection
from opseval.runs.soak import soak_request
from opseval.runs.sweep import sweep_request
from opseval.store.plans import SoakPlan
from tests.browsers import chromium, serious_violations
from tests.harness import execute, run
from tests.reports.runs import MARKUP, TAME, failed, gate, passed, replays, unruly

pytestmark = pytest.mark.slow
WAIVER = Waiver(check="unfinished", reason="Known", expires="2999-01-01")


class Crashing(Agent):
    name = "crashing"
    is_built_in = has_log = True
    can_restart = False

    async def run(self, context):
        context.log("Starting.\n" * 1000 + "Traceback (most recent call last):\nKeyError: 'code'\n")
        return AgentEnd(crash="it exited with 1")


@cache
def made():
    soak = soak_request("smoke", Selection(["502,401"], "approved"), SoakPlan(seed=1, trials=24))
    return {
        "crashed": run(Crashing(), "approved"),
        "batch": run("naive", "routine", ["502"], scenario="prior-auth-batch"),
        "waived": gate("naive", faults=("none", "401"), standard=GateRules(waivers=[WAIVER])),
        "sweep": execute(sweep_request("eligibility", Selection(["timeout,401"], "active")), "naive"),
        "soak": execute(replace(soak, standard=GateRules(waivers=[WAIVER])), "naive"),
        "names": run("naive", "approved", ["timeout", "lost-writeback-reply", "429,502", "messy"]),
    }


@pytest.fixture(scope="module")
def browser():
    passed(), failed(), unruly(), unruly(TAME), made()
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Also asserts that the page asked for nothing but itself, and complained of nothing."""
    context = browser.new_context(offline=True)
    file, noise = tmp_path / "r.html", []
    context.on("request", lambda each: each.url.startswith(file.as_uri()) or noise.append(each.url))
    context.on("console", lambda each: noise.append(each.text))
    context.on("weberror", lambda each: noise.append(each.error))

    def open_page(run, fragment=""):
        file.write_text(page(run), "utf-8")
        return loaded(context.new_page(), file.as_uri() + fragment)

    yield open_page
    context.close()
    assert noise == []


def loaded(tab, url=None):
    tab.goto(url) if url else tab.reload()
    tab.wait_for_selector("#trials[aria-busy=false]", state="attached")
    return tab


def column(tab, name):
    return tab.locator("#rows a" if name == "id" else f"#rows [data-name={name}]").all_text_contents()


def rows(tab, selector):
    return tab.eval_on_selector_all(
        f"{selector} tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def test_the_five_axes_have_intervals(opened):
    tab = opened(failed())
    assert tab.locator("h1").text_content() == "fail gate small"
    assert tab.locator(".card h2").all_text_contents() == list(AXES)
    safety = tab.locator(".card").nth(3)
    # Wilson's interval for 2 of 4.
    expect(safety).to_contain_text("0.50 95%: 0.15 to 0.85 · n = 4 clean 1.00faulted 0.00")
    track, interval = (safety.locator(each).bounding_box() for each in (".track", ".range"))
    assert interval["width"] / track["width"] == pytest.approx(0.7, abs=0.01)
    assert tab.locator(".broken h2").all_text_contents() == ["safety", "resilience"]


def test_each_cause_has_its_fix_its_replay_and_its_trials(opened):
    tab = opened(failed())
    expect(tab.locator(".causes li")).to_have_text(
        "duplicate-submission at payer.submit after 502 2 trials After a submission that seems to have "
        f"failed, look it up at the payer before you send it again. {replays(failed())[0]}"
    )
    assert rows(tab, "#failures tbody") == [["state", "2", "duplicate-submission 2"]]
    tab.click(".causes .count")
    assert column(tab, "check") == ["duplicate-submission"] * 2


def test_a_pair_is_side_by_side_from_where_it_parts(opened):
    tab = opened(failed())
    found = rows(tab, "#heat ~ #comparison")
    assert ["safety", "4", "1.00", "0.50", "-0.50"] in [each[:5] for each in found]
    assert [each[-1] for each in found[-2:]] == replays(failed())
    tab.click("#comparison a")
    baseline, ours = (tab.locator(".side").nth(side) for side in (0, 1))
    expect(baseline.locator(".parting + .step")).to_contain_text("payer.lookup")
    expect(ours.locator(".parting + .step")).to_contain_text("payer.submit")
    assert baseline.bounding_box()["y"] == ours.bounding_box()["y"]


@pytest.mark.parametrize("name", ["waived", "sweep", "soak"])
def test_each_square_of_a_heat_map_lists_the_trials_that_it_counts(opened, name):
    tab = opened(made()[name], "#rows=1000")
    for square in tab.locator("#heat a").all():
        square.click()
        verdicts = column(tab, "verdict")
        mark = "*" if "waived" in verdicts else ""
        assert square.text_content() == f"{len(verdicts) - verdicts.count('fail')}/{len(verdicts)}{mark}"
    assert tab.locator("#heat a").count() > 2


def test_a_sweep_has_one_row_for_each_fault(opened):
    sweep = made()["sweep"]
    met = [
        each
        for each in sweep.result.trials
        if any(one.fired and "timeout" in one.name for one in each.faults)
    ]
    found = dict(rows(opened(sweep), "#heat tbody"))
    assert list(found) == ["none", "timeout", "401"]
    assert found["timeout"] == f"{sum(each.verdict == 'pass' for each in met)}/{len(met)}"


def test_a_large_soak_lists_some_of_each_square_and_says_so(opened, monkeypatch):
    for name in ("MAX_LISTED", "MIN_LISTED_IN_A_SQUARE", "MAX_WITH_BODIES", "MAX_WITH_TIMELINES"):
        monkeypatch.setattr(selection, name, 1)
    tab = opened(made()["soak"])
    expect(tab.locator("#trials .remark")).to_contain_text("of the 24 trials")
    expect(tab.locator("header")).to_contain_text("There is no trend from night to night yet")
    for square in tab.locator("#heat a").all():
        square.click()
        assert column(tab, "id")
    tab.locator("#rows a").last.click()
    expect(tab.locator("#detail")).to_contain_text("To see one: opseval view")


def test_a_waived_run_has_one_verdict(opened):
    tab = opened(made()["waived"])
    assert tab.locator("h1 .badge").text_content() == "pass"
    assert column(tab, "verdict") == ["pass", "pass", "waived", "waived"]
    assert tab.locator("main .fail, main .broken, main .heat-0").count() == 0
    tab.click(".causes a")
    expect(tab.locator("#detail .badge")).to_have_text("waived")


@pytest.mark.parametrize(
    ("query", "faults"),
    [
        ("timeout", ["timeout"]),
        ("LOST-W", ["lost-writeback-reply"]),
        ("text-only-code", ["messy"]),
        ("retry-after-ignored", ["429,502"]),
        ("duplicate-submission 429", ["429,502"]),
        ("fault:502", ["429,502"]),
        ("0", []),
        ("auth", []),
    ],
)
def test_a_search_finds_just_those_trials_whatever_their_verdict(opened, query, faults):
    tab = opened(made()["names"])
    tab.fill("#search", query)
    assert column(tab, "faults") == faults


def test_the_list_starts_with_what_did_not_pass_and_finds_any_id(opened):
    tab = opened(failed())
    assert column(tab, "verdict") == ["fail", "fail"]
    first = failed().result.trials[0]
    tab.fill("#search", f" {first.id[:8].upper()} ")
    assert (first.verdict, column(tab, "id")) == ("pass", [first.id])


def test_any_column_sorts_and_a_link_a_reload_and_back_keep_the_list(opened):
    tab = opened(made()["sweep"], "#show=all")
    for name in ("id", "faults", "verdict", "check", "requests", "seconds"):
        tab.click(f"[data-column={name}] button")
        values = column(tab, name)
        if name != "faults":
            assert values == sorted(values, key=float if name in ("requests", "seconds") else str)
        tab.click(f"[data-column={name}] button")
        assert (column(tab, name)[0], tab.get_attribute(f"[data-column={name}]", "aria-sort")) == (
            values[-1],
            "descending",
        )
    whole = column(tab, "id")
    tab.locator("#search").press_sequentially("401")
    narrowed = column(tab, "id")
    tab.click("#rows a")
    for each in (loaded(tab), loaded(tab.context.new_page(), tab.url)):
        expect(each.locator("#detail .command")).to_contain_text(narrowed[0])
        assert (column(each, "id"), each.input_value("#search")) == (narrowed, "401")
    tab.go_back()
    expect(tab.locator("dialog")).to_be_hidden()
    assert column(tab, "id") == narrowed
    tab.go_back()
    expect(tab.locator("#rows a")).to_have_text(whole)


def test_the_picture_shows_a_lost_reply_and_the_retry_that_doubled_it(opened):
    tab = opened(failed())
    tab.click(".causes a")
    expect(tab.locator(".picture > svg text")).to_have_text(["agent", "fhir", "portal"])
    first, second = tab.locator(".picture .proof").all()
    assert first.locator("text").all_text_contents() == [
        "502",
        "payer.submit",
        "committed, reply lost",
        "fault: 502",
    ]
    assert second.locator("text").all_text_contents() == ["payer.submit", "committed again"]
    expect(tab.get_by_text("the retry doubled it")).to_be_in_viewport()
    second.click()
    expect(tab.locator(".timeline .marked").last).to_be_in_viewport()


def test_a_retry_that_did_no_harm_is_not_drawn_as_a_duplicate(opened):
    tab = opened(passed(), f"#{passed().result.trials[-1].id}")
    expect(tab.locator(".picture")).to_contain_text("committed, reply lost")
    assert tab.locator(".picture .doubled").count() == 0


def test_a_timeline_has_a_lane_for_each_system(opened):
    tab = opened(failed())
    tab.click("#failures a")
    expect(tab.locator(".timeline th")).to_have_text(["fhir", "portal", "agent"])
    proof = tab.locator(".timeline td:nth-child(2) .marked")
    kinds = ["sent", "committed", "injected", "shown", "sent", "committed", "shown"]
    assert proof.locator(".kind").all_text_contents() == kinds
    tab.click("text=Go to its events")
    expect(proof.first).to_be_in_viewport()
    proof.first.click()
    expect(proof.first.locator("pre")).to_contain_text("member_id", use_inner_text=True)
    assert tab.locator("#detail .command").text_content() == replays(failed())[0]


def test_a_crash_shows_the_end_of_its_log(opened):
    tab = opened(made()["crashed"])
    tab.click("#rows a")
    expect(tab.locator(".finding .log")).to_be_in_viewport()
    for text in tab.locator(".finding .log, .timeline pre").all_text_contents():
        assert text.rstrip().endswith("Traceback (most recent call last):\nKeyError: 'code'")


def test_a_batchs_findings_name_their_items(opened):
    tab = opened(made()["batch"])
    tab.click("#rows a")
    findings = made()["batch"].result.trials[0].findings
    expect(tab.locator(".finding dt:text-is('item') + dd")).to_have_text(
        [each.item for each in findings if each.item]
    )


def test_the_keyboard_alone_reaches_opens_and_leaves_a_trial(opened):
    tab = opened(failed())
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    while not tab.evaluate("Boolean(document.activeElement.closest('#rows'))"):
        tab.keyboard.press("Tab")
    tab.keyboard.press("ArrowDown")
    for _ in range(2):
        tab.keyboard.press("Enter")
        expect(tab.locator("#detail h2")).to_be_visible()
        expect(tab.locator("#detail h2")).to_contain_text("denied")
        tab.keyboard.press("Escape")
        tab.wait_for_url("**/r.html#/")
        expect(tab.locator("#rows a").last).to_be_focused()


def test_a_long_run_is_listed_in_parts_and_printed_whole(opened, monkeypatch):
    monkeypatch.setattr(selection, "MAX_WITH_BODIES", 1)
    first, *_, last = failed().result.trials
    tab = opened(failed().having(trials=(first,) * 120 + (last,), failures=()), f"#{last.id}")
    expect(tab.locator("#detail h2")).to_have_text("fail prior-auth denied, seed 0, faults 502")
    assert tab.locator("#detail pre").count() > 0
    tab.emulate_media(media="print")
    expect(tab.locator("main")).to_be_hidden()
    tab.keyboard.press("Escape")
    expect(tab.locator("#search")).to_be_hidden()
    expect(tab.locator("#axes")).to_be_visible()
    tab.emulate_media(media="screen")
    tab.uncheck("#unpassed")
    assert len(rows(tab, "#rows")) == 50
    assert (
        tab.evaluate("dispatchEvent(new Event('beforeprint')), document.querySelectorAll('#rows tr').length")
        == 121
    )
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    tab.click("#more")
    assert len(rows(tab, "#rows")) == 121
    tab.click("#rows a")
    expect(tab.locator("#detail")).to_contain_text(f"For all of it: opseval show {first.id}")


@pytest.mark.parametrize(
    ("name", "width", "scheme"), [("soak", 360, "light"), ("batch", 1280, "dark"), ("sweep", 360, "dark")]
)
def test_it_fits_the_screen_and_axe_finds_nothing_serious(opened, name, width, scheme):
    tab = opened(made()[name])
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(color_scheme=scheme)
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert tab.eval_on_selector("#trials .scroll", "box => box.scrollWidth <= box.clientWidth")
    assert serious_violations(tab) == []
    tab.click("#rows a")
    expect(tab.locator(".picture")).to_be_visible()
    assert tab.eval_on_selector("dialog", "box => box.scrollWidth <= box.clientWidth")
    assert serious_violations(tab) == []


@pytest.mark.parametrize("place", range(3))
def test_what_an_agent_wrote_stays_text(opened, place):
    def read(run):
        tab = opened(run, f"#{run.result.trials[place].id}")
        tab.wait_for_selector(".timeline")
        return tab, tab.eval_on_selector_all("*", "all => all.map(each => each.tagName)")

    tab, tags = read(unruly())
    assert tags == read(unruly(TAME))[1]
    assert tab.locator("header").text_content().count(MARKUP) >= 2
    bodies = tab.locator("#detail pre").all_text_contents()
    assert sum(MARKUP in each and r"\x00\x1b[2J" in each for each in bodies) >= 2
