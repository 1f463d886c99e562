"""Issues a trial's secrets, and turns them into stable labels wherever they turn up."""

import os
import re
import secrets
from collections import Counter
from functools import cache

SECRET_SHAPE = re.compile(r"[0-9a-f]{32,}")
SECRET_CHARACTERS = 32
JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,4096}+\.[\w-]{8,4096}+\.[\w-]+")
TOTP_CODE = re.compile(r"""(totp["']?\s?[:=]\s?["']?)\d{6}""")

SECRET_WORD = "(?:api[-_]?key|token|secret|password)"
SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASS)$", re.IGNORECASE)
MIN_OWN_SECRET = 8
# Only as an option or in a URL is a short value taken for a secret: elsewhere it could be a planted SSN.
NAMED_SECRET = re.compile(
    rf"""(?P<name>--[\w-]{{0,40}}{SECRET_WORD}[= ]["']?(?!-)|://[^\s/:@]{{1,100}}:(?=[^\s/@]{{1,200}}@)"""
    rf"""|(?:bearer |{SECRET_WORD}["']? ?[:=] ?["']?)(?=[^\s"'<&,@]{{16}}))[^\s"'<&,@]+""",
    re.IGNORECASE,
)


class Secrets:
    def __init__(self) -> None:
        self._issued: dict[str, str] = {}
        self._others: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def issue(self, kind: str) -> str:
        """A new secret, labelled like `<token:fhir:2>`. It reads the same in a URL, a form and JSON."""
        self._counts[kind] += 1
        secret = secrets.token_hex(SECRET_CHARACTERS // 2)
        self._issued[secret] = f"<{kind}:{self._counts[kind]}>"
        return secret

    def label(self, secret: str, name: str) -> None:
        """Labels a secret of any shape that was made elsewhere."""
        self._others[secret] = f"<{name}>"

    def redact(self, text: str) -> str:
        for secret, label in self._others.items():
            text = text.replace(secret, label)
        text = SECRET_SHAPE.sub(self._label_issued, text)
        if "eyJ" in text:
            text = JWT.sub("<jwt>", text)
        return TOTP_CODE.sub(r"\1<totp>", text) if "totp" in text else text

    def _label_issued(self, run: re.Match[str]) -> str:
        # A secret can follow other hex digits, as after the %20 of an encoded "Bearer ".
        text = run[0]
        for start in (0, len(text) - SECRET_CHARACTERS):
            candidate = text[start : start + SECRET_CHARACTERS]
            text = text.replace(candidate, self._issued.get(candidate, candidate))
        return text


def without_own_secrets(text: str) -> str:
    """An agent's command or log, less the user's own secrets, as far as they can be known."""
    for value, name in _in_environment():
        text = text.replace(value, f"<redacted:{name}>")
    return NAMED_SECRET.sub(r"\g<name><redacted>", text)


@cache
def _in_environment() -> list[tuple[str, str]]:
    named = ((value, name) for name, value in os.environ.items() if SECRET_NAME.search(name))
    return sorted((pair for pair in named if len(pair[0]) >= MIN_OWN_SECRET), key=lambda pair: -len(pair[0]))
