"""Makes an upstream's cookies work at opseval's own origin."""

import re

DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.IGNORECASE)
SECURE = re.compile(r";\s*secure\s*(?:=[^;]*)?(?=;|$)", re.IGNORECASE)
PATH = re.compile(r"(;\s*path\s*=\s*)(/[^;\s]+)", re.IGNORECASE)
# Browsers and curl drop such a cookie unless it is Secure.
MUST_BE_SECURE = re.compile(
    r"^\s*__(?:host|secure|http)-|;\s*(?:samesite\s*=\s*none|partitioned)", re.IGNORECASE
)


def for_own_origin(cookie: str) -> list[str]:
    """Returns the Set-Cookie values by which a client keeps a cookie for plain HTTP on another host.

    Browsers and curl take a Secure cookie from loopback, and Python's clients never send one there. So one
    that must be Secure is set both ways, and each client keeps the one that it can use.
    """
    own = DOMAIN.sub("", cookie)
    plain = SECURE.sub("", own)
    return [own, plain] if own != plain and MUST_BE_SECURE.search(cookie) else [plain]


def with_path_moved(cookie: str, old_base: str, new_base: str) -> str:
    """Returns a Set-Cookie value whose Path covers below the new base what it did below the old.

    Neither base ends in a slash.
    """

    def moved(found: re.Match[str]) -> str:
        path = found[2]
        if f"{path}/".startswith(f"{old_base}/"):
            path = new_base + path.removeprefix(old_base)
        elif old_base.startswith(path.rstrip("/") + "/"):
            path = new_base or "/"
        return found[1] + path

    return PATH.sub(moved, cookie)
