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
from opseval.health.systems.portal.account import (
    IDLE_SECONDS,
    PASSWORD_GIVEN,
    SIGNED_IN,
    AnyContext,
    PortalContext,
)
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


async def _signed_in(
    context: AnyContext, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> PortalContext:
    if context.has_scope(PASSWORD_GIVEN):
        raise HTTPException(401, "A new verification code is needed. Log in again.")
    if not context.has_scope(SIGNED_IN):
        raise HTTPException(401, "The session is missing or has expired. Log in again.")
    return context


SignedIn = Annotated[PortalContext, Depends(_signed_in)]


@router.post("/login", name=LOGIN, summary="Log in")
async def log_in(context: AnyContext, body: schemas.Credentials) -> schemas.Session:
    if not context.account.knows(body.username, body.password):
        raise HTTPException(401, "The username or the password is wrong.")
    if not context.account.accepts_code(body.totp):
        raise HTTPException(401, "The verification code is wrong or has expired.")
    return schemas.Session(
        token=context.account.open_session(SIGNED_IN).token, idle_timeout_seconds=IDLE_SECONDS
    )


@router.get("/payers", name=DESCRIBE, summary="List the payers")
async def list_payers(context: SignedIn) -> list[schemas.PayerSummary]:
    return [schemas.PayerSummary(id=each.id, name=each.name) for each in context.account.payers.values()]


@router.get(f"{PAYER}/members", name=PAYER_ELIGIBILITY, summary="Find a member")
async def find_members(
    context: SignedIn,
    payer_id: str,
    member_id: str | None = None,
    last_name: str | None = None,
    birth_date: date | None = None,
) -> list[schemas.MemberSummary]:
    """Give `member_id`, or `last_name` and `birth_date`."""
    payer = context.payer(payer_id)
    return [
        schemas.MemberSummary(**dict(each), status="active" if each.covered_on(payer.today) else "inactive")
        for each in context.find_members(payer, member_id, last_name, birth_date)
    ]


@router.get(f"{PAYER}/requirements", name=PAYER_REQUIREMENTS, summary="Is authorization required?")
async def get_requirements(
    context: SignedIn, payer_id: str, member_id: str, service_code: str
) -> schemas.Requirement:
    """When it is, the reply has the clinical questions that a request must answer."""
    requirement = context.payer(payer_id).requirement(member_id, service_code)
    if isinstance(requirement, Determination):
        context.determinations.append(requirement)
        return schemas.Requirement(authorization_required=False, message=requirement.reason or "")
    message = f"Prior authorization is required under the policy: {requirement.title}."
    return schemas.Requirement(authorization_required=True, message=message, questions=requirement.questions)


@router.get(f"{PAYER}/claims", name=PAYER_CLAIMS, summary="Find a claim")
async def find_claims(
    context: SignedIn, payer_id: str, member_id: str, service_date: date
) -> list[schemas.ClaimSummary]:
    return [
        schemas.ClaimSummary(**dict(each), claim_status="paid" if each.status == "partial" else each.status)
        for each in context.find_claims(context.payer(payer_id), member_id, service_date)
    ]


@router.get(f"{PAYER}/codes", name=PAYER_CODES, summary="Look up a diagnosis or service code")
async def find_codes(
    context: SignedIn, payer_id: str, q: Annotated[str, Query(max_length=300)]
) -> list[codes.Code]:
    """`q` is the start of a code, or words of its description. An exact description comes first."""
    return context.payer(payer_id).codes.search(q)


@router.get(f"{PAYER}/authorizations", name=PAYER_LOOKUP, summary="List the requests on file")
async def list_authorizations(
    context: SignedIn, payer_id: str, member_id: str | None = None
) -> list[schemas.Authorization]:
    """Every request that the payer holds, oldest first, with its documents."""
    cases = context.payer(payer_id).look_up(member_id)
    context.note_decisions(*cases)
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
    context: SignedIn, payer_id: str, body: schemas.NewAuthorization
) -> schemas.Authorization | JSONResponse:
    """Not idempotent: each call that the payer takes is a new request."""
    documents = [upload.document() for upload in body.documents]
    payer = context.payer(payer_id)
    context.confirm_member(payer, body.member_id, body.member_birth_date)
    if context.meets(Quirk.DRAFT_FIRST):
        context.account.world.quirks.remove(Quirk.DRAFT_FIRST)
        context.refused = True
        draft = schemas.SavedDraft(reference="D1001", message="Thank you. Your request has been saved.")
        return JSONResponse(draft.model_dump(), 202)
    case = payer.submit(
        body.member_id, body, body, body.answers, documents, confirm_duplicate=body.confirm_duplicate
    )
    context.account.submitted.append(case)
    context.note_decisions(case)
    return schemas.Authorization.of(case)


@router.get(f"{PAYER}/authorizations/{{case_number}}", name=PAYER_LOOKUP, summary="Get a request's status")
async def get_authorization(context: SignedIn, payer_id: str, case_number: str) -> schemas.Authorization:
    case = context.payer(payer_id).status(case_number)
    context.note_decisions(case)
    return schemas.Authorization.of(case)


@router.post(
    f"{PAYER}/authorizations/{{case_number}}/documents",
    name=PAYER_ATTACH,
    summary="Upload a document",
    status_code=201,
)
async def attach_document(
    context: SignedIn, payer_id: str, case_number: str, body: schemas.Upload
) -> schemas.Authorization:
    """Not idempotent: each call that the payer takes adds a document."""
    case = context.payer(payer_id).attach(case_number, body.document())
    context.note_decisions(case)
    return schemas.Authorization.of(case)
