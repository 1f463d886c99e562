"""The tutorial's agent. It gets an order authorized, and has a bug that docs/tutorial.md finds and fixes."""

import json
import os
import time
from pathlib import Path

import httpx
from clinic import Json, find_request, log_in_to_chart, log_in_to_payer, read_order, record_decision


def submit(payer: httpx.Client, request: Json) -> Json:
    """Return the payer's answer to a request. If no good reply comes, try again."""
    for _ in range(8):
        try:
            return payer.post("authorizations", json=request).raise_for_status().json()
        except httpx.HTTPError:
            time.sleep(0.5)
    raise RuntimeError("The payer failed 8 times in a row.")


def main() -> None:
    """Work on each item of the task, and write the report."""
    task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text(encoding="utf-8"))
    chart = log_in_to_chart(task["systems"]["fhir"])
    items = []
    for item in task["items"]:
        payer_id, request = read_order(chart, item["focus"])
        payer = log_in_to_payer(task["systems"]["portal"], payer_id)
        answer = find_request(payer, request) or submit(payer, request)
        record_decision(chart, item["focus"], answer)
        items.append({"id": item["id"], "status": "completed"})
    Path(os.environ["OPSEVAL_REPORT"]).write_text(json.dumps({"items": items}), encoding="utf-8")


if __name__ == "__main__":
    main()
