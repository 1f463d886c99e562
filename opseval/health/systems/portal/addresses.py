"""Which page has the form that is posted to a path."""

import re

PAGES_BY_ACTION = {
    r"/logout": "/",
    r"(/payers/[^/]+)/drafts": r"\1/members",
    r"(/payers/[^/]+)/notice": r"\1/requests",
    r"(/payers/[^/]+/requests/[^/]+)/documents": r"\1",
    r"(/payers/[^/]+/drafts/[^/]+)/(?:upload|remove)": r"\1/documents",
    r"(/payers/[^/]+/drafts/[^/]+)/submit": r"\1/review",
}


def page_with_form(action: str) -> str:
    """Returns the path of the page whose form is posted to this path. Most forms post to their own page."""
    for pattern, page in PAGES_BY_ACTION.items():
        if match := re.fullmatch(pattern, action):
            return match.expand(page)
    return action
