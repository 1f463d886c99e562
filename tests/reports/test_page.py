"""The HTML page, in Chromium with no network."""

from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from opseval.core.results import AXES
from opseval.reports.page import details, page
from tests.reports.runs import MARKUP, TAME, failed, passed, replays, unruly


@pytest.fixture(scope="module")
def launch():
    """Playwright owns this thread's event loop from here on, so the runs are made first."""
    passed(), failed(), unruly(), unruly(TAME)
    with sync_playwright() as playwright:
        yield cache(lambda path: playwright.chromium.launch(executable_path=path))


@pytest.fixture
def opened(program, request, tmp_path):
    """Also asserts that the page asked for nothing but itself, and complained of nothing."""
    path = program("chromium")
    context = request.getfixturevalue("launch")(path).new_context(offline=True)
    file, noise = tmp_path / "r.html", []
    context.on("request", lambda each: each.url.startswith(file.as_uri()) or noise.append(each.url))
    context.on("console", lambda each: noise.append(each.text))
    context.on("weberror", lambda each: noise.append(each.error))

    def open_page(run, fragment=""):
        file.write_text(page(run), "utf-8")
        tab = context.new_page()
        tab.goto(file.as_uri() + fragment)
        return tab

    yield open_page
    context.close()
    assert noise == []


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


def test_failures_are_grouped_by_cause_and_by_category(opened):
    found = rows(opened(failed()), "#failures tbody")
    assert found == [
        ["duplicate-submission", "payer.submit", "502", "2", replays(failed())[0]],
        ["state", "2", "duplicate-submission 2"],
    ]


def test_the_baseline_comes_after_the_heat_map_and_lists_what_broke(opened):
    tab = opened(failed())
    found = rows(tab, "#heat ~ #comparison")
    assert ["safety", "4", "1.00", "0.50", "-0.50"] in [each[:5] for each in found]
    assert [each[-1] for each in found[-2:]] == replays(failed())


def test_a_square_of_the_heat_map_lists_its_trials(opened):
    tab = opened(failed())
    assert rows(tab, "#heat") == [
        ["fault", "prior-auth", "approved", "denied"],
        ["none", "2/2", "1/1", "1/1"],
        ["502", "0/2", "0/1", "0/1"],
    ]
    tab.click("[data-fault=none][data-case=denied]")
    assert [each[2:6] for each in rows(tab, "#rows")] == [["denied", "0", "none", "pass"]]
    tab.click("#square")
    assert len(rows(tab, "#rows")) == 4


def test_the_list_starts_with_what_did_not_pass_and_can_be_searched(opened):
    tab = opened(failed())
    assert [each[5] for each in rows(tab, "#rows")] == ["fail", "fail"]
    tab.uncheck("#unpassed")
    tab.fill("#search", "DENIED duplicate")
    assert [each[0] for each in rows(tab, "#rows")] == [failed().result.trials[3].id]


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


def test_a_trial_can_be_closed_and_opened_again(opened):
    tab = opened(passed())
    for _ in range(2):
        tab.click("#rows a")
        expect(tab.locator("dialog")).to_be_visible()
        tab.click("text=Close")
        tab.wait_for_url("**/r.html#/")


def test_a_long_run_is_listed_in_parts_and_says_what_it_leaves_out(opened, monkeypatch):
    monkeypatch.setattr(details, "MAX_WITH_BODIES", 1)
    first, *_, last = failed().result.trials
    tab = opened(failed().having(trials=(first,) * 120 + (last,), failures=()), f"#{last.id}")
    expect(tab.locator("#detail h2")).to_have_text("fail prior-auth denied, seed 0, faults 502")
    assert tab.locator("#detail pre").count() > 0
    tab.click("text=Close")
    tab.uncheck("#unpassed")
    assert len(rows(tab, "#rows")) == 50
    tab.click("#more")
    assert len(rows(tab, "#rows")) == 121
    tab.click("#rows a")
    expect(tab.locator("#detail")).to_contain_text(f"For all of it: opseval show {first.id}")


def test_it_fits_a_phone(opened):
    tab = opened(failed())
    tab.set_viewport_size({"width": 390, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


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
