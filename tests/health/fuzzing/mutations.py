"""Small changes to a valid request. The rest stays valid, so that it gets past the first refusal."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

NUMBERS = (
    *("0", "-0", "-1", "00", "+1", "1.", ".5", "1.5", "1,000", "1_0", "0x10", "1e3", "1e999", "1e-999"),
    *("1e999999999", "1e-999999999", "1e9999999999999999999", "NaN", "sNaN", "inf", "-Infinity", "1/0"),
    *("2147483648", "9223372036854775808", "9" * 30, "9" * 400, "9" * 4400, "0." + "0" * 400 + "1"),
    *("²", "½", "①", "٣", "\uff11\uff12", "one hundred", "nine " * 30, "one " + "thousand " * 150),
)
DATES = (
    *(
        "0001-01-01",
        "9999-12-31",
        "0000-00-00",
        "2026-02-30",
        "2024-02-29",
        "2026",
        "0001",
        "9999",
        "9999-12",
    ),
    *("00010101", "99991231", "00010101-99991231", "99991231-00010101", "2026W101", "2026-W10-1"),
    *(
        "01/01/0001",
        "12/31/9999",
        "13/13/2026",
        "1/2/3",
        "December 31, 9999",
        "February 30th",
        "2026-03-02T24:00",
    ),
    *(
        "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:59:59-14:00",
        "9999-12-31T23:59:60Z",
        "2026-03-02T09:00:00",
    ),
    *("2026-03-02T09:00:00.1234567890123Z", "2026-03-02T09:00:00+99:99", "Fri, 31 Dec 9999 23:59:59 -2359"),
)
CHARACTERS = (
    *" \t\r\n\x00\x0b\x1c\x7f\x85\xa0\u2028\u200b\u202e\ufeff",
    *"\u0301\uffff\U0001f600éßİ\u0131\u017f\u212aǆ\ufdfa字²٣",
    *"|^~\\&*:;,.-_=+#$%?/@!'\"`()[]{}<>",
)
WORDS = (
    *(
        "",
        "null",
        "true",
        "None",
        '""',
        "..",
        "../..",
        "%00",
        "%ff",
        "{0}",
        "{x}",
        "%s",
        "a|b|c",
        "a$b",
        "\\X00\\",
    ),
    *(
        "\\XFF\\",
        "\\.sp9\\",
        "\\C2842\\",
        "<a ",
        "<!--",
        "<![x[",
        "&#99999999999;",
        "&#xD800;",
        '{"a":',
        "=?",
    ),
    *(
        "#",
        "#a",
        "urn:uuid:1",
        ";a=b",
        "Patient/",
        "Patient/x/_history/1",
        "Binary/x",
        "Patient?name=",
        "//[",
        "http://[",
    ),
    *(
        "https://a.invalid:x/",
        "data:;base64,",
        "approved ",
        "not ",
        "units ",
        "PA-1 ",
        "from 3/1 to ",
        "as in ",
    ),
)
TEXTS = (NUMBERS, DATES, CHARACTERS, WORDS)
VALUES = (
    None,
    True,
    False,
    0,
    -1,
    1.5,
    2**31,
    2**63,
    10**400,
    1e308,
    5e-324,
    "",
    [],
    {},
    [None],
    [[]],
    [{}],
    {"": ""},
)
LENGTHS = (70, 300, 1900, 9000, 30_000, 60_000)
INFLATED_CHARACTERS = 30_000
TOKEN = re.compile(r"\d{4}-\d\d-\d\d|\d+|[^\W\d]+|.", re.DOTALL)
BASE64_KEYS = re.compile(r"(?i)^data$|base64|^content$")
X12_SEPARATORS = ("~", "*", ":")
HL7_SEPARATORS = ("\r", "|", "~", "^", "&")


@dataclass(frozen=True)
class Message:
    """A request to one system. `path` is below the system's URL."""

    system: str
    method: str
    path: str
    query: tuple = ()
    headers: tuple = ()
    body: bytes = b""

    def header(self, name):
        return dict(self.headers).get(name, "")

    def with_header(self, name, value):
        """A value of None takes the header away."""
        others = tuple(each for each in self.headers if each[0] != name)
        return replace(self, headers=others if value is None else (*others, (name, value)))

    def with_json(self, data, media_type="application/json"):
        return replace(self, body=json.dumps(data).encode()).with_header("content-type", media_type)

    @property
    def size(self):
        return len(self.path) + len(urlencode(self.query + self.headers)) + len(self.body)


def odd_text(random):
    return random.choice(random.choice(TEXTS))


def repeated(random, piece):
    return piece * max(2, random.choice(LENGTHS) // max(1, len(piece)))


def mutated_text(random, text):
    tokens = TOKEN.findall(text) or [""]
    start = random.randrange(len(tokens))
    end = start + 1
    match random.randrange(11):
        case 0:
            return odd_text(random)
        case 1:
            return random.choice(DATES if re.search(r"\d{4}", text) else NUMBERS)
        case 2:
            return random.choice(
                [text.upper(), text.lower(), text[::-1], text[:start], f" {text} ", text * 2]
            )
        case 3:
            zero = random.choice([0x660, 0xFF10, 0x2080, 0x1D7CE])
            return text.translate({ord("0") + digit: zero + digit for digit in range(10)})
        case 4:
            new = tokens[start] + random.choice(CHARACTERS)
        case 5:
            end = start + random.randint(1, 8)
            new = repeated(random, "".join(tokens[start:end])) + random.choice(["", " x y"])
        case 6:
            piece = random.choice(
                [odd_text(random), random.choice(" 0a") + random.choice(CHARACTERS), " ", "1"]
            )
            new = tokens[start] + repeated(random, piece) + random.choice(["", "!", "x"])
        case 7 if numbers := [place for place, each in enumerate(tokens) if each[:1].isdigit()]:
            start = random.choice(numbers)
            end = start + 1
            new = random.choice(DATES if "-" in tokens[start] else NUMBERS)
        case 8:  # two long runs, such as combining marks in the wrong order
            pieces = random.choice(["\u0301\u0316", "()", "<>", "0a", " \t", "\n "])
            new = tokens[start] + "".join(repeated(random, each) for each in pieces)
        case _:
            new = odd_text(random)
    return "".join([*tokens[:start], new, *tokens[end:]])


def places(node):
    """Yields each container in JSON data, with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def inflate(random, everywhere):
    """Makes a few lists or texts long at once, for work that grows with the product of their lengths."""
    lists = [(node, key) for node, key in everywhere if isinstance(node[key], list)]
    for node, key in [random.choice(everywhere), *random.sample(lists, min(3, len(lists)))]:
        size = len(json.dumps(node[key]))
        if isinstance(node[key], list | str) and size < INFLATED_CHARACTERS:
            node[key] = node[key] * (INFLATED_CHARACTERS // size)
            if len(json.dumps(everywhere[0][0])) > 6 * INFLATED_CHARACTERS:  # it lay inside another
                node[key] = node[key][:1]


def mutated_json(random, data):
    root = json.loads(json.dumps([data]))
    everywhere = list(places(root))
    if random.random() < 0.02:
        inflate(random, everywhere)
        return root[0]
    node, key = random.choice(everywhere)
    if random.random() < 0.65:
        leaves = [(node, key) for node, key in everywhere if isinstance(node[key], str | int | float)]
        node, key = random.choice(leaves or everywhere)
        encoded = [(node, key) for node, key in leaves if BASE64_KEYS.search(str(key))]
        if encoded and random.random() < 0.4:
            node, key = random.choice(encoded)
        node[key] = mutated_leaf(random, key, node[key])
        return root[0]
    value = node[key]
    other_node, other_key = random.choice(everywhere)
    match random.randrange(8):
        case 0 | 1 if node is not root:
            del node[key]
        case 2 if isinstance(node, list):
            node[key:key] = [value] * random.choice(
                [1, len(repeated(random, json.dumps(value))) // len(json.dumps(value))]
            )
        case 3:
            node[key] = json.loads(json.dumps(other_node[other_key]))
        case 4:
            name = random.choice([None, str(key)])
            for _ in range(random.choice([1, 1, 30, 190])):
                node[key] = {name: node[key]} if name else [node[key]]
        case 5 if isinstance(node, dict):
            node[random.choice([f"_{key}", str(other_key), mutated_text(random, key)])] = value
        case _:
            node[key] = random.choice(VALUES)
    return root[0]


def mutated_leaf(random, key, value):
    if not isinstance(value, str):
        return random.choice([0, -1, 1.5, 9999, 2**31 - 1, 10**400, 1e308, 5e-324, random.choice(NUMBERS)])
    with suppress(ValueError):
        if BASE64_KEYS.search(str(key)):
            content = base64.b64decode(value, validate=True)
            return base64.b64encode(mutated_content(random, content)).decode()
    return mutated_text(random, value)


def mutated_content(random, content):
    """Of a note or a file, which may be JSON."""
    with suppress(ValueError):
        return json.dumps(mutated_json(random, json.loads(content))).encode()
    return mutated_text(random, content.decode(errors="replace")).encode()


def mutated_pairs(random, pairs):
    """Of a query or a form."""
    pairs = list(pairs)
    place = random.randrange(len(pairs))
    name, value = pairs[place]
    match random.randrange(12):
        case 0:
            del pairs[place]
        case 1:
            pairs += [(name, value)] * random.choice([1, 90, 500])
        case 2:
            pairs[place] = mutated_text(random, name), value
        case _:
            pairs[place] = name, mutated_text(random, value)
    return tuple(pairs)


def mutated_fields(random, text, separators):
    """Of segments, their fields and so on down, each level with its separator."""
    if not separators:
        return mutated_text(random, text)
    separator, *lower = separators
    parts = text.split(separator)
    place = random.randrange(len(parts))
    match random.randrange(24):
        case 0:
            del parts[place]
        case 1:
            parts[place:place] = [parts[place]] * random.choice([1, 1, 40, 1000])
        case 2:
            parts.insert(place, random.choice(["", *parts]))
        case 3:
            del parts[place + 1 :]
        case 4:
            parts += [""] * random.randrange(12) + [odd_text(random)]
        case _:
            parts[place] = mutated_fields(random, parts[place], lower)
    return separator.join(parts)


def with_other_delimiter(random, text, delimiters):
    return text.replace(random.choice(delimiters), random.choice(CHARACTERS))


def mutated_x12(random, text):
    """It has a new control number and a true count of segments, unless the change is to its envelopes."""
    isa, gs, st, *body, se, ge, iea, _ = text.split("~")
    number = f"{random.randrange(10**9):09}"
    isa, iea = (each.replace(iea[-9:], number) for each in (isa, iea))
    is_in_body = random.random() < 0.8
    if is_in_body and random.random() < 0.04:
        for place in sorted(random.sample(range(len(body)), 2), reverse=True):
            short = "*".join(body[place].split("*")[:2])
            body[place:place] = [random.choice([short, body[place]])] * (
                INFLATED_CHARACTERS // len(body[place])
            )
    elif is_in_body:
        body = mutated_fields(random, "~".join(body), X12_SEPARATORS).split("~")
    se = re.sub(r"\d+", str(sum(1 for each in body if each.strip()) + 2), se, count=1)
    text = "~".join([isa, gs, st, *body, se, ge, iea, ""])
    if is_in_body:
        return text
    if random.random() < 0.4:
        return with_other_delimiter(random, text, "~*:^")
    envelope = random.choice([isa, isa, gs, st, se, ge, iea])
    if random.random() < 0.5:  # the ISA's widths stay
        place = random.randrange(len(envelope))
        return text.replace(envelope, envelope[:place] + random.choice(CHARACTERS) + envelope[place + 1 :])
    return text.replace(envelope, mutated_fields(random, envelope, X12_SEPARATORS[1:]))


def mutated_hl7(random, text):
    """It has a new control ID."""
    fields = text.split("|")
    fields[9] = str(random.randrange(10**9))
    text = "|".join(fields)
    if random.random() < 0.1:
        return with_other_delimiter(random, text, "|^~\\&\r")
    return mutated_fields(random, text.rstrip("\r"), HL7_SEPARATORS) + "\r"


def mutated_body(random, message):
    text = message.body.decode(errors="replace")
    if random.random() < 0.03:
        place = random.randrange(len(message.body))
        return (
            message.body[:place]
            + random.choice([b"\xff", b"\xed\xa0\x80", b"\\ud800"])
            + message.body[place:]
        )
    if text.startswith("ISA"):
        return mutated_x12(random, text).encode()
    if text.startswith("MSH"):
        return mutated_hl7(random, text).encode()
    if "json" in message.header("content-type"):
        return json.dumps(mutated_json(random, json.loads(text))).encode()
    if "urlencoded" in message.header("content-type"):
        return urlencode(mutated_pairs(random, parse_qsl(text, keep_blank_values=True))).encode()
    return mutated_fields(random, text, ("\r\n", "; ")).encode()


def mutated(random, message):
    """One change to a request's body, query, path or headers."""
    headers = [name for name, _ in message.headers if name not in ("authorization", "cookie", "host")]
    weights = {"body": 20 * bool(message.body), "query": 20 * bool(message.query)}
    if message.method != "MLLP":
        weights |= {"path": 1, "header": 1 * bool(headers)}
    match random.choices(list(weights), list(weights.values()))[0]:
        case "body":
            return replace(message, body=mutated_body(random, message))
        case "query":
            return replace(message, query=mutated_pairs(random, message.query))
        case "path":
            return replace(message, path="/" + mutated_fields(random, message.path[1:], ("/",)))
    name = random.choice(headers)
    return message.with_header(name, mutated_text(random, message.header(name)))
