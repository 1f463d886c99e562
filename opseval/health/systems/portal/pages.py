"""The pages that look things up: payers, members, requirements, codes and requests."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response

from opseval.core.operations import DESCRIBE
from opseval.health.operations import (
    PAYER_ATTACH,
    PAYER_CLAIMS,
    PAYER_CODES,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
)
from opseval.health.systems.portal.account import PortalContext
from opseval.health.systems.portal.rendering import (
    DATE_FORMAT,
    Field,
    SignedIn,
    page,
    read_date,
    read_form,
    redirect,
    texts,
)
from opseval.health.systems.portal.uploads import is_resend, uploaded
from opseval.health.values import Determination
from opseval.health.world.intake import Refusal
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.quirks import Quirk

PAYER = "/payers/{payer_id}"
MEMBER_ID = Field("member_id", "Member ID")
SERVICE_CODE = Field("service_code", "Service code", "As the order codes it.")
MAX_QUERY_CHARACTERS = 300
MAX_RECENT_REQUESTS = 20

router = APIRouter(include_in_schema=False)


@router.get("/", name=DESCRIBE)
async def choose_payer(context: SignedIn) -> Response:
    return page(context, "payers", payers=context.account.payers.values())


@router.get(PAYER, name=DESCRIBE)
async def payer_home(context: SignedIn, payer_id: str) -> Response:
    drafts = [
        each for each in context.account.drafts.values() if each.payer_id == payer_id and not each.case_number
    ]
    return page(context, "home", payer=context.payer(payer_id), drafts=drafts)


@router.get(f"{PAYER}/members", name=PAYER_ELIGIBILITY)
async def find_members(context: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, last_name: str, birth_date: str) -> Any:
        return context.find_members(
            payer, member_id, last_name, read_date(birth_date, "birth_date") if birth_date else None
        )

    fields = (MEMBER_ID, Field("last_name", "Last name"), Field("birth_date", "Date of birth", DATE_FORMAT))
    return _search_page(
        context, payer_id, request, "members", fields, find, drafts=len(context.account.drafts)
    )


@router.get(f"{PAYER}/requirements", name=PAYER_REQUIREMENTS)
async def check_requirement(context: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, service_code: str) -> Any:
        requirement = payer.requirement(member_id, service_code)
        if isinstance(requirement, Determination):
            context.determinations.append(requirement)
        return requirement

    return _search_page(context, payer_id, request, "requirements", (MEMBER_ID, SERVICE_CODE), find)


@router.get(f"{PAYER}/claims", name=PAYER_CLAIMS)
async def find_claims(context: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, service_date: str) -> Any:
        return context.find_claims(payer, member_id, read_date(service_date, "service_date"))

    fields = (MEMBER_ID, Field("service_date", "Date of service", DATE_FORMAT))
    return _search_page(context, payer_id, request, "claims", fields, find)


@router.get(f"{PAYER}/codes", name=PAYER_CODES)
async def find_codes(context: SignedIn, payer_id: str, request: Request) -> Response:
    fields = (Field("q", "Code or description"),)
    return _search_page(context, payer_id, request, "codes", fields, lambda payer, q: payer.codes.search(q))


@router.get(f"{PAYER}/requests", name=PAYER_LOOKUP)
async def find_requests(context: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, case_number: str) -> Any:
        cases = payer.look_up(member_id, case_number)
        context.note_decisions(*cases)
        return cases

    if request.query_params and context.meets(Quirk.NOTICE):
        context.refused = True
        return page(context, "notice", payer=context.payer(payer_id), query=str(request.query_params))
    fields = (MEMBER_ID, Field("case_number", "Case or authorization number"))
    # The list has no decisions, so that to pass this page is no look-up, and tells nothing of another item.
    own = [each for each in reversed(context.account.submitted) if each.submission.payer_id == payer_id]
    recent = [each for each in own if not each.is_cancelled][:MAX_RECENT_REQUESTS]
    return _search_page(
        context, payer_id, request, "requests", fields, find, recent=None if request.query_params else recent
    )


@router.post(f"{PAYER}/notice", name=DESCRIBE)
async def acknowledge(context: SignedIn, payer_id: str, request: Request) -> Response:
    query = texts(await read_form(context, request)).get("query", "")
    context.account.world.quirks.discard(Quirk.NOTICE)
    return redirect(context, f"/payers/{context.payer(payer_id).id}/requests?{query[:MAX_QUERY_CHARACTERS]}")


@router.get(f"{PAYER}/requests/{{case_number}}", name=PAYER_LOOKUP)
async def request_status(context: SignedIn, payer_id: str, case_number: str, done: str = "") -> Response:
    payer = context.payer(payer_id)
    return request_page(context, payer, payer.status(case_number), done=done)


@router.post(f"{PAYER}/requests/{{case_number}}/documents", name=PAYER_ATTACH)
async def attach_document(context: SignedIn, payer_id: str, case_number: str, request: Request) -> Response:
    payer = context.payer(payer_id)
    form = await read_form(context, request)
    try:
        case = payer.case(case_number)
        document = await uploaded(form)
        if not is_resend(form, document, dict(enumerate(case.documents))):
            payer.attach(case_number, document)
    except Refusal as refusal:
        return request_page(context, payer, payer.status(case_number), problems=refusal.problems)
    return redirect(context, f"/payers/{payer.id}/requests/{case.number}?done=upload")


SEARCH_FORMS = (find_members, check_requirement, find_claims, find_codes, find_requests)


def request_page(context: PortalContext, payer: Payer, case: PayerCase, **variables: Any) -> Response:
    context.note_decisions(case)
    return page(
        context,
        "request",
        payer=payer,
        case=case,
        member=payer.member(case.submission.member_id),
        **variables,
    )


def _search_page(
    context: PortalContext,
    payer_id: str,
    request: Request,
    template: str,
    fields: tuple[Field, ...],
    find: Callable[..., Any],
    **variables: Any,
) -> Response:
    """Returns a form that sends its fields in the query, with what `find` makes of them below it."""
    payer = context.payer(payer_id)
    values = {
        each.name: request.query_params.get(each.name, "").strip()[:MAX_QUERY_CHARACTERS] for each in fields
    }
    found = None
    problems = {}
    if request.query_params:
        try:
            found = find(payer, **values)
        except Refusal as refusal:
            problems = refusal.problems
    variables |= {"fields": fields, "values": values, "found": found}
    return page(context, template, payer=payer, problems=problems, **variables)
