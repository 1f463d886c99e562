"""The token endpoint of SMART Backend Services, by client secret or by signed JWT."""

import base64
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote_plus

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from opseval.core.errors import OpsevalError
from opseval.core.http import Reply, Request, parse_parameters
from opseval.health.formats.fhir.matching import SearchContext
from opseval.health.formats.fhir.outcome import FhirError, SearchBudget
from opseval.health.formats.fhir.resources import Json
from opseval.health.formats.fhir.search import Search
from opseval.health.systems.fhir import scopes
from opseval.health.world.world import HealthWorld

CLIENT_ID = "opseval-agent"
TOKEN_PATH = "/auth/token"
TOKEN_SECONDS = 300
MAX_ASSERTION_SECONDS = 300
CLOCK_SKEW_SECONDS = 30
MAX_FORM_BYTES = 32 * 1024
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
ALGORITHMS = ["RS384", "ES384", "RS256", "RS512", "ES256"]


class OAuthError(OpsevalError):
    """A refusal of a token request, with its OAuth error code."""

    def __init__(self, code: str, description: str) -> None:
        super().__init__(description)
        self.code = code


def error_reply(status: int, code: str, description: str) -> Reply:
    return Reply.json(status, {"error": code, "error_description": description})


def token_reply(grant: Callable[[], Json], realm: str) -> Reply:
    """Returns the reply with the token that `grant` gives, or with the OAuthError that it raises."""
    try:
        reply = Reply.json(200, grant())
    except OAuthError as error:
        if error.code == "invalid_client":
            challenge = {"www-authenticate": f'Basic realm="{realm}"'}
            reply = error_reply(401, error.code, str(error)).with_headers(challenge)
        else:
            reply = error_reply(400, error.code, str(error))
    return reply.with_headers({"cache-control": "no-store", "pragma": "no-cache"})


def check_secret(request: Request, form: dict[str, str], client_id: str, secret: str) -> None:
    """Raises an OAuthError unless a token request has this client's id and secret."""
    given = [form.get("client_id"), form.get("client_secret")]
    if basic := request.authorization("basic"):
        try:
            given = [*base64.b64decode(basic).decode().split(":", 1)]
        except ValueError:
            raise OAuthError("invalid_client", "The Basic header is not base64 of id:secret.") from None
    # RFC 6749 has a Basic header's parts form-encoded, and most clients leave them as they are.
    if [client_id, secret] not in (given, [unquote_plus(each or "") for each in given]):
        raise OAuthError("invalid_client", "The client id or the client secret is missing or wrong.")


@cache
def client_key() -> tuple[rsa.RSAPublicKey, Json]:
    """Returns the client's public key and private JWK. The process shares one: making it is slow."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return key.public_key(), RSAAlgorithm.to_jwk(key, as_dict=True) | {"kid": CLIENT_ID, "alg": "RS384"}


class TokenEndpoint:
    """One system's token endpoint, which knows one client."""

    def __init__(self, world: HealthWorld, base_url: str, system: str = "fhir") -> None:
        self._system = system
        self._base_url = base_url
        self.url = base_url + TOKEN_PATH
        self._world = world
        self._client_id = world.accounts.of(system).name or CLIENT_ID
        self._secret = world.accounts.secret(system, "secret")
        self._keys = world.accounts.of(system).keys
        self._used_ids: set[str] = set()
        world.accounts.basic(system, self._client_id, self._secret)

    def access(self) -> Json:
        """Returns the agent's credentials. One that has registered its own keys gets no private key."""
        login = {"token_url": self.url, "client_id": self._client_id, "client_secret": self._secret}
        if self._keys:
            return login
        private_jwk = client_key()[1]
        self._world.secrets.label(private_jwk["d"], "private-key")
        return login | {"private_jwk": private_jwk}

    def configuration(self) -> Json:
        """Returns the SMART discovery document."""
        return {
            "token_endpoint": self.url,
            "grant_types_supported": ["client_credentials"],
            "token_endpoint_auth_methods_supported": [
                "client_secret_basic",
                "client_secret_post",
                "private_key_jwt",
            ],
            "token_endpoint_auth_signing_alg_values_supported": ALGORITHMS,
            "scopes_supported": [scopes.EVERYTHING, "system/*.rs", "system/*.read", "system/*.write"],
            "code_challenge_methods_supported": ["S256"],
            "capabilities": [
                "client-confidential-symmetric",
                "client-confidential-asymmetric",
                "permission-v1",
                "permission-v2",
            ],
        }

    def handle(self, request: Request) -> Reply:
        return token_reply(lambda: self._grant(request), "fhir")

    def _grant(self, request: Request) -> Json:
        form = dict(parse_parameters(request.text)) if len(request.body) <= MAX_FORM_BYTES else {}
        if request.method != "POST" or "grant_type" not in form:
            raise OAuthError("invalid_request", "POST a URL-encoded form with grant_type=client_credentials.")
        if form["grant_type"] != "client_credentials":
            raise OAuthError("unsupported_grant_type", "The only grant type is client_credentials.")
        if "client_assertion" in form:
            self._check_assertion(form)
        else:
            check_secret(request, form, self._client_id, self._secret)
        requested = form.get("scope", "").split()
        search = Search(
            self._world.chart, SearchContext(self._base_url, self._world.clock.now), SearchBudget()
        )
        try:
            granted = tuple(
                each for each in requested or [scopes.EVERYTHING] if scopes.is_valid(each, search)
            )
        except FhirError:
            raise OAuthError("invalid_scope", "These scopes are too much work. Ask for fewer.") from None
        if not granted:
            raise OAuthError(
                "invalid_scope", "Ask for system scopes, such as system/Patient.rs or system/*.read."
            )
        login = self._world.logins.open(self._system, TOKEN_SECONDS, granted)
        return {
            "access_token": login.token,
            "token_type": "Bearer",
            "expires_in": TOKEN_SECONDS,
            "scope": " ".join(granted),
        }

    def _check_assertion(self, form: dict[str, str]) -> None:
        if form.get("client_assertion_type") != ASSERTION_TYPE:
            raise OAuthError("invalid_request", f"client_assertion_type must be {ASSERTION_TYPE}.")
        try:
            claims = jwt.decode(
                form["client_assertion"],
                self._key_for(form["client_assertion"]),
                ALGORITHMS,
                options={"require": ["exp", "jti", "sub"]},
                audience=self.url,
                issuer=self._client_id,
                subject=self._client_id,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise OAuthError(
                "invalid_client", f"The client assertion is refused: {ascii(str(error))[1:-1]}."
            ) from None
        if int(claims["exp"]) > time.time() + MAX_ASSERTION_SECONDS + CLOCK_SKEW_SECONDS:
            raise OAuthError("invalid_client", "The client assertion must expire within five minutes.")
        if claims["jti"] in self._used_ids:
            raise OAuthError(
                "invalid_client", "This jti has been used. Sign a new assertion for each attempt."
            )
        self._used_ids.add(claims["jti"])

    def _key_for(self, assertion: str) -> Any:
        if not self._keys:
            return client_key()[0]
        key_id = jwt.get_unverified_header(assertion).get("kid")
        keys = [each for each in self._keys if key_id is None or each.key_id in (key_id, None)]
        if len(keys) != 1:
            raise OAuthError(
                "invalid_client", "The assertion's kid must name one of the client's registered keys."
            )
        return keys[0].key
