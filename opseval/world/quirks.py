"""The ways in which a fault can make the portal behave differently."""

from enum import StrEnum


class Quirk(StrEnum):
    NEW_LAYOUT = "new-layout"
    EXTRA_FIELD = "extra-field"
    NOTICE = "notice"
    DRAFT_FIRST = "draft-first"
    CAPTCHA = "captcha"
