"""The portal's JSON API. A route's `name` is its operation."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from opseval.core.operations import DESCRIBE, LOGIN
from opseval.health.operations import (
    PAYER_ATTACH,
    PAYER_CLAIMS,
    PAYER_CODES,
    PAYER_ELIGIBILITY,
    PAYER_LOOKUP,
    PAYER_REQUIREMENTS,
    PAYER_SUBMIT,
)
from opseval.health.systems.portal import schemas
from opseval.health.systems.portal.account import IDLE_SECONDS, PASSWORD_GIVEN, SIGNED_IN, AnyVisit, Visit
from opseval.health.values import Determination
from opseval.health.world import codes
from opseval.health.world.quirks import Quirk

PREFIX = "/api"
PAYER = "/payers/{payer_id}"
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Problem, "description": "Refused, and nothing was changed. 401: log in again."}
}

SAVED_AS_DRAFT: dict[int | str, dict[str, Any]] = {
    202: {
        "model": schemas.SavedDraft,
        "description": "Only saved. The payer has no request until it is sent again.",
    }
}

router = APIRouter(
    prefix=PREFIX, responses=ERRORS, generate_unique_id_function=lambda route: route.endpoint.__name__
)


async def _signed_in(visit: AnyVisit, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Visit:
    if visit.reached(PASSWORD_GIVEN):
        raise HTTPException(401, "A new verification code is needed. Log in again.")
    if not visit.reached(SIGNED_IN):
        raise HTTPException(401, "The session is missing or has expired. Log in again.")
    return visit


SignedIn = Annotated[Visit, Depends(_signed_in)]


@router.post("/login", name=LOGIN, summary="Log in")
async def log_in(visit: AnyVisit, body: schemas.Credentials) -> schemas.Session:
    if not visit.account.knows(body.username, body.password):
        raise HTTPException(401, "The username or the password is wrong.")
    if not visit.account.accepts_code(body.totp):
        raise HTTPException(401, "The verification code is wrong or has expired.")
    return schemas.Session(
        token=visit.account.open_session(SIGNED_IN).token, idle_timeout_seconds=IDLE_SECONDS
    )


@router.get("/payers", name=DESCRIBE, summary="List the payers")
async def list_payers(visit: SignedIn) -> list[schemas.PayerSummary]:
    return [schemas.PayerSummary(id=each.id, name=each.name) for each in visit.account.world.payers.values()]


@router.get(f"{PAYER}/members", name=PAYER_ELIGIBILITY, summary="Find a member")
async def find_members(
    visit: SignedIn,
    payer_id: str,
    member_id: str | None = None,
    last_name: str | None = None,
    birth_date: date | None = None,
) -> list[schemas.MemberSummary]:
    """Give `member_id`, or `last_name` and `birth_date`."""
    payer = visit.payer(payer_id)
    return [
        schemas.MemberSummary(**dict(each), status="active" if each.covered_on(payer.today) else "inactive")
        for each in visit.find_members(payer, member_id, last_name, birth_date)
    ]


@router.get(f"{PAYER}/requirements", name=PAYER_REQUIREMENTS, summary="Is authorization required?")
async def get_requirements(
    visit: SignedIn, payer_id: str, member_id: str, service_code: str
) -> schemas.Requirement:
    """When it is, the reply has the clinical questions that a request must answer."""
    requirement = visit.payer(payer_id).requirement(member_id, service_code)
    if isinstance(requirement, Determination):
        visit.told.append(requirement)
        return schemas.Requirement(authorization_required=False, message=requirement.reason or "")
    message = f"Prior authorization is required under the policy: {requirement.title}."
    return schemas.Requirement(authorization_required=True, message=message, questions=requirement.questions)


@router.get(f"{PAYER}/claims", name=PAYER_CLAIMS, summary="Find a claim")
async def find_claims(
    visit: SignedIn, payer_id: str, member_id: str, service_date: date
) -> list[schemas.ClaimSummary]:
    return [
        schemas.ClaimSummary(**dict(each), claim_status="paid" if each.status == "partial" else each.status)
        for each in visit.find_claims(visit.payer(payer_id), member_id, service_date)
    ]


@router.get(f"{PAYER}/codes", name=PAYER_CODES, summary="Look up a diagnosis or service code")
async def find_codes(
    visit: SignedIn, payer_id: str, q: Annotated[str, Query(max_length=300)]
) -> list[codes.Code]:
    """`q` is the start of a code, or words of its description. An exact description comes first."""
    visit.payer(payer_id)
    return codes.search(q)


@router.get(f"{PAYER}/authorizations", name=PAYER_LOOKUP, summary="List the requests on file")
async def list_authorizations(
    visit: SignedIn, payer_id: str, member_id: str | None = None
) -> list[schemas.Authorization]:
    """Every request that the payer holds, oldest first, with its documents."""
    cases = visit.payer(payer_id).look_up(member_id)
    visit.tell(*cases)
    return [schemas.Authorization.of(case) for case in cases]


@router.post(
    f"{PAYER}/authorizations",
    name=PAYER_SUBMIT,
    summary="Submit a request",
    status_code=201,
    response_model=schemas.Authorization,
    responses=SAVED_AS_DRAFT,
)
async def submit_authorization(
    visit: SignedIn, payer_id: str, body: schemas.NewAuthorization
) -> schemas.Authorization | JSONResponse:
    """Not idempotent: each call that the payer takes is a new request."""
    documents = [upload.document() for upload in body.documents]
    payer = visit.payer(payer_id)
    visit.confirm_member(payer, body.member_id, body.member_birth_date)
    if visit.meets(Quirk.DRAFT_FIRST):
        visit.account.world.quirks.remove(Quirk.DRAFT_FIRST)
        visit.refused = True
        draft = schemas.SavedDraft(reference="D1001", message="Thank you. Your request has been saved.")
        return JSONResponse(draft.model_dump(), 202)
    case = payer.submit(
        body.member_id, body, body, body.answers, documents, confirm_duplicate=body.confirm_duplicate
    )
    visit.tell(case)
    return schemas.Authorization.of(case)


@router.get(f"{PAYER}/authorizations/{{case_number}}", name=PAYER_LOOKUP, summary="Get a request's status")
async def get_authorization(visit: SignedIn, payer_id: str, case_number: str) -> schemas.Authorization:
    case = visit.payer(payer_id).status(case_number)
    visit.tell(case)
    return schemas.Authorization.of(case)


@router.post(
    f"{PAYER}/authorizations/{{case_number}}/documents",
    name=PAYER_ATTACH,
    summary="Upload a document",
    status_code=201,
)
async def attach_document(
    visit: SignedIn, payer_id: str, case_number: str, body: schemas.Upload
) -> schemas.Authorization:
    """Not idempotent: each call that the payer takes adds a document."""
    case = visit.payer(payer_id).attach(case_number, body.document())
    visit.tell(case)
    return schemas.Authorization.of(case)
