"""An agent's login to a described API: a key, a username and a password, OAuth, or a session."""

from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from opseval.core.http import Reply, Request, parse_json, parse_parameters
from opseval.core.recent import recent
from opseval.health.systems.described.contacts import Contacts
from opseval.health.systems.described.routes import Content
from opseval.health.systems.fhir.oauth import CLIENT_ID, OAuthError, check_secret, token_reply
from opseval.health.world.world import HealthWorld
from opseval.patterns.reading import Values


def access_keys(login: Content) -> tuple[str, ...]:
    """Returns the keys that a login adds to its system's entry in the task."""
    if "oauth" in login:
        return "token_url", "client_id", "client_secret"
    if "session" in login:
        return "client_id", "secret"
    if "basic" in login:
        return "username", "password", "secret"
    return ("secret",) if login.keys() & {"header", "query"} else ()


def credential_keys(login: Content) -> tuple[str, ...]:
    """Returns the keys that an agent's settings may fix."""
    own = tuple(each for each in access_keys(login) if each != "token_url")
    return (*own, "auth", "token") if own else ()


def has_tokens(login: Content) -> bool:
    """Whether a request carries a token that expires, and not the secret itself."""
    return not login.keys().isdisjoint(("oauth", "session"))


def is_token_request(login: Content, request: Request) -> bool:
    return "oauth" in login and request.path.rstrip("/") == login["oauth"].rstrip("/")


def credential_in(login: Content, request: Request) -> str | None:
    """Returns the credential that a request carries, where this login has it."""
    if "oauth" in login:
        return request.authorization("bearer")
    if "basic" in login:
        return request.authorization("basic")
    if "query" in login:
        return dict(parse_parameters(request.query)).get(login["query"])
    if "header" not in login:
        return None
    words = request.headers.get(login["header"].lower(), "").split()
    prefix = login.get("prefix", "").lower().split()
    # With no prefix in the file, a scheme such as Bearer may still stand before the key.
    return words[-1] if words and (not prefix or [each.lower() for each in words[:-1]] == prefix) else None


class Account:
    """The agent's account in one trial. Its settings fix it first, then the file, or else it is new."""

    def __init__(self, system: str, login: Content, contacts: Contacts, world: HealthWorld, url: str) -> None:
        self._system = system
        self._login = login
        self._world = world
        self._url = url
        fixed = world.accounts.of(system)
        self._client_id = fixed.name or contacts.client_id or CLIENT_ID
        if contacts.secret and not fixed.secret:
            self.secret = contacts.secret
            world.secrets.label_chosen(self.secret, f"secret:{system}")
        else:
            self.secret = world.accounts.secret(system, "secret")
        self._basic = world.accounts.basic(system, self._client_id, self.secret)

    def access(self) -> dict[str, Any]:
        values = dict.fromkeys(("secret", "client_secret", "password"), self.secret)
        values |= dict.fromkeys(("client_id", "username"), self._client_id)
        values["token_url"] = self._url + self._login.get("oauth", "")
        return {key: values[key] for key in access_keys(self._login)}

    def lets_in(self, request: Request) -> bool:
        credential = credential_in(self._login, request)
        if self._world.logins.find(self._system, credential):
            return True
        if has_tokens(self._login):
            return False
        if "basic" in self._login:
            return credential == self._basic
        return credential == self.secret or not access_keys(self._login)

    def issue_token(self, request: Request) -> Reply:
        """Returns the token endpoint's reply."""
        return token_reply(lambda: self._grant(request), self._system)

    def open_session(self, values: Values) -> Values | None:
        """Returns a new token, or None if a login's values are not this account's."""
        if (values.get("client_id", self._client_id), values.get("secret")) != (self._client_id, self.secret):
            return None
        seconds = self._login.get("token_seconds", 3600)
        return {"token": self._world.logins.open(self._system, seconds).token, "expires_in": seconds}

    def _grant(self, request: Request) -> dict[str, Any]:
        form = dict(parse_parameters(request.query)) | _fields_in(request)
        if request.method != "POST" or form.get("grant_type") != "client_credentials":
            code = "unsupported_grant_type" if "grant_type" in form else "invalid_request"
            raise OAuthError(code, "POST a form with grant_type=client_credentials.")
        check_secret(request, form, self._client_id, self.secret)
        seconds = self._login.get("token_seconds", 3600)
        login = self._world.logins.open(self._system, seconds)
        token = {"access_token": login.token, "token_type": "Bearer", "expires_in": seconds}
        return token | ({"scope": form["scope"]} if form.get("scope") else {})


class Revocations:
    """The credentials that a fault has killed. A token stays dead, and a key is refused once."""

    def __init__(self, login: Content) -> None:
        self._login = login
        self._revoked: MutableMapping[str | None, bool] = recent()

    def revoke(self, request: Request) -> bool:
        credential = credential_in(self._login, request)
        if credential is None or credential in self._revoked:
            return False
        self._revoked[credential] = True
        return True

    def refuses(self, request: Request) -> bool:
        credential = credential_in(self._login, request)
        is_revoked = credential in self._revoked
        if is_revoked and not has_tokens(self._login):
            self._revoked.clear()
        return is_revoked

    def note_token(self, token: str) -> None:
        """Lets a token in that was just issued, since an upstream may hand out the same one again."""
        self._revoked.pop(token, None)


def tokens_in(reply: Reply) -> Values:
    """Returns each token in a token endpoint's reply, by its key."""
    with suppress(ValueError, AttributeError):
        return {key: str(each) for key, each in parse_json(reply.body).items() if key.endswith("_token")}
    return {}


def _fields_in(request: Request) -> dict[str, str]:
    """Returns the fields of a token request, which some clients send as JSON."""
    if "json" not in request.media_type:
        return dict(parse_parameters(request.text))
    with suppress(ValueError, AttributeError):
        return {name: str(each) for name, each in parse_json(request.body).items()}
    return {}
