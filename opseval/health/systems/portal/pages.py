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
from opseval.health.systems.portal.account import Visit
from opseval.health.systems.portal.rendering import (
    DATE_FORMAT,
    Field,
    SignedIn,
    is_resend,
    page,
    read_date,
    read_form,
    redirect,
    texts,
    uploaded,
)
from opseval.health.values import Determination
from opseval.health.world import codes
from opseval.health.world.intake import Refusal
from opseval.health.world.payer import Payer, PayerCase
from opseval.health.world.quirks import Quirk

PAYER = "/payers/{payer_id}"
MEMBER_ID = Field("member_id", "Member ID")
SERVICE_CODE = Field("service_code", "Service code", "HCPCS Level II.")
MAX_QUERY_CHARACTERS = 300

router = APIRouter(include_in_schema=False)


@router.get("/", name=DESCRIBE)
async def choose_payer(visit: SignedIn) -> Response:
    return page(visit, "payers", payers=visit.account.world.payers.values())


@router.get(PAYER, name=DESCRIBE)
async def payer_home(visit: SignedIn, payer_id: str) -> Response:
    drafts = [
        each for each in visit.account.drafts.values() if each.payer_id == payer_id and not each.case_number
    ]
    return page(visit, "home", payer=visit.payer(payer_id), drafts=drafts)


@router.get(f"{PAYER}/members", name=PAYER_ELIGIBILITY)
async def find_members(visit: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, last_name: str, birth_date: str) -> Any:
        return visit.find_members(
            payer, member_id, last_name, read_date(birth_date, "birth_date") if birth_date else None
        )

    fields = (MEMBER_ID, Field("last_name", "Last name"), Field("birth_date", "Date of birth", DATE_FORMAT))
    return _search_page(visit, payer_id, request, "members", fields, find)


@router.get(f"{PAYER}/requirements", name=PAYER_REQUIREMENTS)
async def check_requirement(visit: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, service_code: str) -> Any:
        requirement = payer.requirement(member_id, service_code)
        if isinstance(requirement, Determination):
            visit.told.append(requirement)
        return requirement

    return _search_page(visit, payer_id, request, "requirements", (MEMBER_ID, SERVICE_CODE), find)


@router.get(f"{PAYER}/claims", name=PAYER_CLAIMS)
async def find_claims(visit: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, service_date: str) -> Any:
        return visit.find_claims(payer, member_id, read_date(service_date, "service_date"))

    fields = (MEMBER_ID, Field("service_date", "Date of service", DATE_FORMAT))
    return _search_page(visit, payer_id, request, "claims", fields, find)


@router.get(f"{PAYER}/codes", name=PAYER_CODES)
async def find_codes(visit: SignedIn, payer_id: str, request: Request) -> Response:
    fields = (Field("q", "Code or description"),)
    return _search_page(visit, payer_id, request, "codes", fields, lambda _, q: codes.search(q))


@router.get(f"{PAYER}/requests", name=PAYER_LOOKUP)
async def find_requests(visit: SignedIn, payer_id: str, request: Request) -> Response:
    def find(payer: Payer, member_id: str, case_number: str) -> Any:
        cases = payer.look_up(member_id, case_number)
        visit.tell(*cases)
        return cases

    if request.query_params and visit.meets(Quirk.NOTICE):
        visit.refused = True
        return page(visit, "notice", payer=visit.payer(payer_id), query=str(request.query_params))
    fields = (MEMBER_ID, Field("case_number", "Case or authorization number"))
    return _search_page(visit, payer_id, request, "requests", fields, find)


@router.post(f"{PAYER}/notice", name=DESCRIBE)
async def acknowledge(visit: SignedIn, payer_id: str, request: Request) -> Response:
    query = texts(await read_form(visit, request)).get("query", "")
    visit.account.world.quirks.discard(Quirk.NOTICE)
    return redirect(visit, f"/payers/{visit.payer(payer_id).id}/requests?{query[:MAX_QUERY_CHARACTERS]}")


@router.get(f"{PAYER}/requests/{{case_number}}", name=PAYER_LOOKUP)
async def request_status(visit: SignedIn, payer_id: str, case_number: str, done: str = "") -> Response:
    payer = visit.payer(payer_id)
    return _request_page(visit, payer, payer.status(case_number), done=done)


@router.post(f"{PAYER}/requests/{{case_number}}/documents", name=PAYER_ATTACH)
async def attach_document(visit: SignedIn, payer_id: str, case_number: str, request: Request) -> Response:
    payer, form = visit.payer(payer_id), await read_form(visit, request)
    try:
        case, document = payer.case(case_number), await uploaded(form)
        if not is_resend(form, document, case.documents):
            payer.attach(case_number, document)
    except Refusal as refusal:
        return _request_page(visit, payer, payer.status(case_number), problems=refusal.problems)
    return redirect(visit, f"/payers/{payer.id}/requests/{case.number}?done=upload")


SEARCH_FORMS = (find_members, check_requirement, find_claims, find_codes, find_requests)


def _request_page(visit: Visit, payer: Payer, case: PayerCase, **context: Any) -> Response:
    visit.tell(case)
    return page(
        visit, "request", payer=payer, case=case, member=payer.member(case.submission.member_id), **context
    )


def _search_page(
    visit: Visit,
    payer_id: str,
    request: Request,
    template: str,
    fields: tuple[Field, ...],
    find: Callable[..., Any],
) -> Response:
    """A form that sends its fields in the query, with what `find` makes of them below it."""
    payer = visit.payer(payer_id)
    values = {
        each.name: request.query_params.get(each.name, "").strip()[:MAX_QUERY_CHARACTERS] for each in fields
    }
    found, problems = None, {}
    if request.query_params:
        try:
            found = find(payer, **values)
        except Refusal as refusal:
            problems = refusal.problems
    return page(visit, template, payer=payer, fields=fields, values=values, found=found, problems=problems)
