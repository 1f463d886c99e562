"""The instructions and the two tools that the agents in this folder share."""

import json
import os
from pathlib import Path

import clinic

INSTRUCTIONS = "Get the order authorized. Submit the request, and then record the payer's decision."

task = json.loads(Path(os.environ["OPSEVAL_TASK"]).read_text(encoding="utf-8"))
work_item = task["items"][0]["focus"]
chart = clinic.log_in_to_chart(task["systems"]["fhir"])
payer_id, request = clinic.read_order(chart, work_item)
payer = clinic.log_in_to_payer(task["systems"]["portal"], payer_id)


def submit_request() -> str:
    """Send the request for authorization to the payer. Each call sends a new one."""
    answer = payer.post("authorizations", json=request).raise_for_status().json()
    return f"Submitted as {answer['case_number']}."


def record_decision() -> str:
    """Record the payer's decision in the chart."""
    answer = clinic.find_request(payer, request)
    if answer is None:
        return "The payer has no request yet."
    clinic.record_decision(chart, work_item, answer)
    return "Recorded."
