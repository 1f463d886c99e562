"""Issues a trial's secrets, and turns them into stable labels wherever they turn up."""

import json
import os
import re
import secrets
from collections import Counter
from functools import cache
from urllib.parse import quote, quote_plus

SECRET_SHAPE = re.compile(r"[0-9a-f]{32,}")
SECRET_CHARACTERS = 32
HEX_TO_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
LONG_RUN = b"0" * SECRET_CHARACTERS
MIN_UNMISTAKABLE = 16
BEFORE_A_SECRET = r"""(?i:(?:password|secret|token)["']? ?[:=] ?["']?|bearer )"""
SHORTEST_FOUND = len("secret=x")
JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,4096}+\.[\w-]{8,4096}+\.[\w-]+")
TOTP_CODE = re.compile(r"""(totp["']?\s?[:=]\s?["']?)\d{6}""")
# The label of a secret that lets its holder in. It names the system, unless the secret is no one system's.
CREDENTIAL_LABEL = re.compile(
    r"<(?:(?:token|secret|basic|password|totp-secret):(?P<system>[\w-]+)[:\d]*|shared-\w+|private-key)>"
)

SECRET_WORD = "(?:api[-_]?key|token|secret|password)"
SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASS)$", re.IGNORECASE)
MIN_OWN_SECRET = 8
SIGNS_OF_A_NAMED_SECRET = ("key", "token", "secret", "password", "bearer ", "://")
# Only as an option or in a URL is a short value taken for a secret: elsewhere it could be planted data.
NAMED_SECRET = re.compile(
    rf"""(?P<name>--[\w-]{{0,40}}{SECRET_WORD}[= ]["']?(?!-)|://[^\s/:@]{{1,100}}:(?=[^\s/@]{{1,200}}@)"""
    rf"""|(?:bearer |(?<!<)(?<!<totp-){SECRET_WORD}["']? ?[:=] ?["']?)(?=[^\s"'<&,@]{{16}}))[^\s"'<&,@]+""",
    re.IGNORECASE,
)


class Secrets:
    """One trial's secrets, each with the label that stands for it in the history."""

    def __init__(self) -> None:
        self._issued: dict[str, str] = {}
        self._others: dict[str, str] = {}
        self._words: list[tuple[re.Pattern[str], str]] = []
        self._counts: Counter[str] = Counter()

    def issue(self, kind: str) -> str:
        """Returns a new secret, labelled like `<token:api:2>`.

        It reads the same in a URL, a form and JSON.
        """
        return self.adopt(secrets.token_hex(SECRET_CHARACTERS // 2), kind)

    def adopt(self, secret: str, kind: str) -> str:
        """Labels a secret that was issued, maybe in an earlier trial, and returns it."""
        self._counts[kind] += 1
        self._issued[secret] = f"<{kind}:{self._counts[kind]}>"
        return secret

    def label(self, secret: str, name: str) -> None:
        """Labels a secret of any shape that was made elsewhere."""
        self.replace(secret, f"<{name}>")

    def replace(self, text: str, stand_in: str) -> None:
        """Makes `redact` put the stand-in wherever this text is."""
        self._others[text] = stand_in

    def label_chosen(self, secret: str, name: str) -> None:
        """Labels a secret that a person chose. A short one may be a word, so it counts only after its key."""
        for spelling in {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]}:
            if len(secret) >= MIN_UNMISTAKABLE:
                self.label(spelling, name)
            else:
                pattern = rf"({BEFORE_A_SECRET}){re.escape(spelling)}(?![\w-])"
                self._words.append((re.compile(pattern), rf"\1<{name}>"))

    def redact(self, text: str) -> str:
        """Returns the text with a label in place of each secret."""
        if len(text) < SHORTEST_FOUND:
            return text
        for pattern, replacement in self._words:
            text = pattern.sub(replacement, text)
        for secret, label in self._others.items():
            text = text.replace(secret, label)
        if LONG_RUN in text.encode(errors="replace").translate(HEX_TO_ZERO):  # far quicker than the pattern
            text = SECRET_SHAPE.sub(self._label_issued, text)
        if "eyJ" in text:
            text = JWT.sub("<jwt>", text)
        return TOTP_CODE.sub(r"\1<totp>", text) if "totp" in text else text

    def restore(self, text: str) -> str:
        """Returns a text of another trial's history, with this trial's own value in place of each label."""
        for secret, label in (*self._issued.items(), *self._others.items()):
            text = text.replace(label, secret)
        return text

    def _label_issued(self, run: re.Match[str]) -> str:
        # A secret can follow other hex digits, as after the %20 of an encoded "Bearer ".
        text = run[0]
        for start in (0, len(text) - SECRET_CHARACTERS):
            candidate = text[start : start + SECRET_CHARACTERS]
            text = text.replace(candidate, self._issued.get(candidate, candidate))
        return text


def without_own_secrets(text: str) -> str:
    """Returns an agent's command or log, less the user's own secrets, as far as they can be known."""
    for value, name in _in_environment():
        text = text.replace(value, f"<redacted:{name}>")
    lowered = text.lower()
    if not any(each in lowered for each in SIGNS_OF_A_NAMED_SECRET):  # far quicker than the pattern
        return text
    return NAMED_SECRET.sub(r"\g<name><redacted>", text)


@cache
def _in_environment() -> list[tuple[str, str]]:
    """Returns the value and the name of each variable that looks like a secret, the longest first."""
    found = [
        (value, name)
        for name, value in os.environ.items()
        if SECRET_NAME.search(name) and len(value) >= MIN_OWN_SECRET
    ]
    return sorted(found, key=lambda pair: -len(pair[0]))
