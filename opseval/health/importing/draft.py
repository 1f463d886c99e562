"""Drafts a system's file from what a source shows. The draft is valid as it stands."""

import re
from dataclasses import dataclass, field
from typing import Any

from opseval.health.importing import guessing
from opseval.health.importing.messages import Guess, MessageDraft
from opseval.health.importing.shapes import SeenApi, SeenRoute, Shape, words_in
from opseval.health.operations import PAYER_SUBMIT
from opseval.health.systems.described import names
from opseval.health.systems.described.api import Api
from opseval.health.systems.described.names import OPERATION_NAMES
from opseval.health.systems.described.soundness import check_soundness
from opseval.patterns.vocabulary import PatternError

FIXED_REPLY_DEPTH = 1
UNSURE = "x-unsure"  # the key of the routes that were taken back, for the user to mend and move up
STEP = re.compile(r"\{([^}]*)\}")


@dataclass
class Draft:
    """A file's content, in which each guess is a Guess."""

    content: dict[str, Any]
    doubts: dict[str, str] = field(default_factory=dict)  # by route, why it was given no operation

    @property
    def operations(self) -> dict[str, str]:
        routes = self.content["routes"]
        return {key: each["operation"].text for key, each in routes.items() if "operation" in each}


def draft_of(seen: SeenApi) -> Draft:
    """Returns a draft. A guess with which no agent could work is taken back, with the reason."""
    operations = {number: guessing.operation_of(each) for number, each in enumerate(seen.routes)}
    doubts: dict[int, str] = {}
    unsure: dict[str, Any] = {}
    webhook = seen.webhook
    while True:
        routes = [_route(each, operations[number]) for number, each in enumerate(seen.routes)]
        keys = [key for key, _ in routes]
        content = {"login": seen.login, "routes": dict(routes), "errors": _errors(seen)}
        if webhook:
            content["webhook"] = _webhook(webhook)
        try:
            check_soundness(Api(plain(content)), plain(content))
        except PatternError as error:
            number = len(keys) - 1 - keys[::-1].index(str(error.at[1])) if error.at[0] == "routes" else None
            if number is not None and operations[number]:
                doubts[number] = f"It may be {operations[number]}, but {error}. See `{UNSURE}`."
                unsure[keys[number]] = routes[number][1]
                operations[number] = None
            elif error.at[0] == "webhook":
                webhook = None
            else:
                raise
        else:
            return Draft(content | {UNSURE: unsure}, {keys[number]: each for number, each in doubts.items()})


def plain(content: Any) -> Any:
    """Returns content with each guess as its text."""
    if isinstance(content, dict):
        return {key: plain(each) for key, each in content.items()}
    if isinstance(content, list):
        return [plain(each) for each in content]
    return content.text if isinstance(content, Guess) else content


def _route(seen: SeenRoute, operation: str | None) -> tuple[str, dict[str, Any]]:
    """Returns a route's key and its content."""
    if operation is None:
        path = STEP.sub(
            lambda found: f"{{{'_'.join(words_in(found[1]).split()).lstrip('0123456789') or 'id'}}}",
            seen.path,
        )
        fixed = MessageDraft(seen.reply, {}, is_request=False).pattern(FIXED_REPLY_DEPTH)
        return f"{seen.method} {path}", {"reply": {"status": seen.status} | fixed}
    known = OPERATION_NAMES[operation]
    is_job = re.search(r"\b(jobs?|operations|polls?)\b", words_in(seen.path)) is not None
    path = STEP.sub(lambda found: _step(seen, found[1], operation, is_job=is_job), seen.path)
    in_path = set(STEP.findall(path.replace(":int", "")))
    request = MessageDraft(
        seen.request,
        {name: each for name, each in known.in_request.items() if name not in in_path},
        is_request=True,
    )
    request.guess_values()
    if operation == PAYER_SUBMIT:
        request.guess_answers()
    reply = _reply(seen, operation, has_pages=any(map(request.has, names.PAGE_ASKED_FOR)))
    content: dict[str, Any] = {
        "operation": Guess(operation),
        "request": request.pattern(),
        "reply": {"status": seen.status} | reply.pattern(),
    }
    content["words"] = request.words | reply.words
    if reply.has("job_id") and "location" in map(str.lower, seen.reply.get("headers", Shape()).members):
        content["reply"]["headers"] = {"Location": Guess("{url}/jobs/{job_id}")}
    return f"{seen.method} {path}", {key: each for key, each in content.items() if each}


def _step(seen: SeenRoute, name: str, operation: str, *, is_job: bool) -> str:
    """Returns the pattern for a varying step of a path, by its own name and the step before it."""
    before = seen.path.partition(f"{{{name}}}")[0].rstrip("/").rpartition("/")[2]
    known = OPERATION_NAMES[operation].in_request
    found = guessing.name_of((before, name), known.keys() - {"trace_id"})
    guess = found[1] if found else "case_number"
    if guess == "case_number" and is_job:
        guess = "job_id"
    if guess not in known:
        return "{any}"
    return f"{{{guess}}}"


def _reply(seen: SeenRoute, operation: str, *, has_pages: bool) -> MessageDraft:
    known = OPERATION_NAMES[operation]
    unusable = {
        "idempotency_key",
        *(() if has_pages else ("next_url", "next_page", "next_offset", "next_cursor")),
    }
    reply = MessageDraft(
        seen.reply,
        {name: each for name, each in known.in_reply.items() if name not in unusable},
        is_request=False,
    )
    if seen.status != 202 or any(
        guessing.decision_words(path, each, known.needed_decisions)
        for path, each in seen.reply.get("body", Shape()).leaves()
    ):
        reply.guess_decisions(known)
    reply.guess_values()
    return reply


def _webhook(body: Shape) -> dict[str, Any]:
    reply = _reply(SeenRoute("POST", "", reply={"body": body}), PAYER_SUBMIT, has_pages=False)
    return reply.pattern() | {"words": reply.words}


def _errors(seen: SeenApi) -> dict[str, Any]:
    """Returns the errors' patterns: the first as the default, and any other that differs from it."""
    errors: dict[str, Any] = {}
    for status, body in sorted(seen.errors.items()):
        error = MessageDraft({"body": body}, names.ERROR, is_request=False)
        error.guess_values()
        pattern = error.pattern(depth=3)
        if error.has("message") and pattern != errors.get("default"):
            errors[str(status) if errors else "default"] = pattern
    return errors
