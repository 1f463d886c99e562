"""The part of TwiML that an agent needs in order to speak on a call that it has placed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from lxml import etree

from opseval.health.systems.posting import is_on_this_machine

MAX_CHARACTERS = 64_000
MAX_VERBS = 100
MAX_PAUSE_SECONDS = 600
DIGITS = re.compile(r"[0-9*#wW]{1,200}")
SUPPORTED = "<Connect><Stream>, <Play digits>, <Say>, <Pause>, <Redirect> and <Hangup>"


class BadTwiml(ValueError):
    """The error of TwiML that can't be followed."""


@dataclass(frozen=True)
class Stream:
    """Opens a bidirectional Media Stream, and goes on when the agent closes it."""

    url: str
    parameters: dict[str, str]


@dataclass(frozen=True)
class Digits:
    """Presses keys."""

    digits: str


@dataclass(frozen=True)
class Say:
    """Says these exact words."""

    text: str


@dataclass(frozen=True)
class Pause:
    """Stays silent."""

    seconds: int


@dataclass(frozen=True)
class Redirect:
    """Goes on with the TwiML at a URL."""

    url: str
    method: str


@dataclass(frozen=True)
class Hangup:
    """Ends the call."""


Verb = Stream | Digits | Say | Pause | Redirect | Hangup
Verbs = Sequence[Verb]


def parse(document: bytes, base_url: str = "") -> Verbs:
    """Returns a document's verbs. Raises BadTwiml."""
    if len(document) > MAX_CHARACTERS:
        raise BadTwiml(f"TwiML may have at most {MAX_CHARACTERS:,} characters")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(document.strip(), parser)
    except etree.XMLSyntaxError as error:
        raise BadTwiml(f"the TwiML is not XML: {error.msg}") from None
    if root.tag != "Response" or len(root) > MAX_VERBS:
        raise BadTwiml(f"TwiML must be a <Response> with at most {MAX_VERBS} verbs")
    return [_verb(each, base_url) for each in root]


def redirect(url: str, method: str, base_url: str = "") -> Redirect:
    """Returns the verb that fetches a URL. Raises BadTwiml if opseval may not go there."""
    with suppress(ValueError):  # which the next line then refuses
        url = urljoin(base_url, url)
    if not is_on_this_machine(url):
        raise BadTwiml(f"{url[:200]} is not an HTTP URL on this machine")
    if method.upper() not in ("GET", "POST"):
        raise BadTwiml("a method must be GET or POST")
    return Redirect(url, method.upper())


def _verb(element: etree._Element, base_url: str) -> Verb:
    text = "".join(map(str, element.itertext())).strip()
    match element.tag:
        case "Connect" if len(element) == 1 and element[0].tag == "Stream":
            return _stream(element[0])
        case "Play" if DIGITS.fullmatch(element.get("digits", "")) and not text:
            return Digits(element.get("digits", ""))
        case "Say" if text:
            return Say(text)
        case "Pause" if re.fullmatch(r"[0-9]{1,9}", element.get("length", "1")):
            return Pause(min(int(element.get("length", "1")), MAX_PAUSE_SECONDS))
        case "Redirect":
            return redirect(text, element.get("method", "POST"), base_url)
        case "Hangup":
            return Hangup()
    raise BadTwiml(f"this <{str(element.tag)[:40]}> can't be followed; opseval takes {SUPPORTED}")


def _stream(element: etree._Element) -> Stream:
    url = element.get("url", "")
    if not is_on_this_machine(url, ("ws", "wss")):
        raise BadTwiml(f"{url[:200]} is not a ws or wss URL on this machine")
    if "?" in url:
        raise BadTwiml("a stream's URL takes no query, as on Twilio; use <Parameter>")
    return Stream(url, {each.get("name", ""): each.get("value", "") for each in element.iter("Parameter")})
