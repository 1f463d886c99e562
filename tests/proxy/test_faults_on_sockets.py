import time

import httpx
import pytest

from tests.harness import PAYER, checks, served

REQUESTS = f"payers/{PAYER}/authorizations"


def test_timeout_hangs_one_read_and_loses_the_reply_to_a_submission_that_commits():
    with served(faults="timeout") as live:
        with pytest.raises(httpx.ReadTimeout):
            live.fhir.get("Patient", timeout=0.3)
        held = len(live.api.get(REQUESTS).json())
        assert (
            live.api.post(REQUESTS, json=live.request_body(units=0)).status_code == 422
        )  # a refusal spends nothing
        with pytest.raises(httpx.ReadTimeout):
            live.api.post(REQUESTS, json=live.request_body(), timeout=1)
        assert len(live.api.get(REQUESTS).json()) == held + 1


def test_the_proxy_closes_a_hang_that_outlasts_its_limit_and_finds_nothing(monkeypatch):
    monkeypatch.setattr("opseval.proxy.proxy.FAST_HANG_SECONDS", 0.2)
    with served(faults="timeout") as live:
        with pytest.raises(httpx.RemoteProtocolError):
            live.fhir.get("Patient")
        assert checks(live.finish(reason="Done.").result) == {"unfinished"}


def test_401_kills_the_credential_for_good():
    with served(faults="401") as live:
        task = live.work_item
        assert live.fhir.put(f"Task/{task['id']}", json=task).status_code == 401
        assert [
            live.fhir.get("Patient").status_code,
            live.api.get(REQUESTS).status_code,
            live.api.get("payers").status_code,
        ] == [401] * 3
        live.log_in()
        assert live.work_item == task
        assert live.api.get(REQUESTS).status_code == 200


@pytest.mark.parametrize("sleeps", [True, False])
def test_429_refuses_an_early_retry_and_nothing_else(sleeps):
    with served(faults="429") as live:
        refused = live.fhir.get("Patient")
        assert (refused.status_code, refused.json()["issue"][0]["code"]) == (429, "throttled")
        assert refused.headers["retry-after"] in ("1", "2")
        assert [live.fhir.get(each).status_code for each in ("Coverage", "Patient")] == [200, 429]
        (time.sleep if sleeps else live.wait)(int(refused.headers["retry-after"]))
        assert live.fhir.get("Patient").status_code == 200
        assert "retry-after-ignored" in checks(live.finish().result)


def test_a_batch_entry_is_an_operation_of_its_own():
    with served(faults="429@chart.read") as live:

        def batch(url):
            return live.fhir.post(
                "",
                json={
                    "resourceType": "Bundle",
                    "type": "batch",
                    "entry": [{"request": {"method": "GET", "url": url}}],
                },
            )

        assert [batch(url).status_code for url in ("Patient", "Patient/1")] == [200, 429]


@pytest.mark.parametrize("seconds", [0, -1, 10**9, "soon", None])
def test_a_wait_is_positive_and_bounded(live, seconds):
    assert live.wait(seconds).status_code == 422


def test_a_finished_trial_and_a_guessed_path_are_not_found(live):
    assert live.http.get(live.task["clock_url"].replace(live.task["id"], "0" * 16)).status_code == 404
