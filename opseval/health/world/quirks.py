"""The ways in which a fault can make a system behave differently."""

from enum import StrEnum


class Quirk(StrEnum):
    NEW_LAYOUT = "new-layout"
    EXTRA_FIELD = "extra-field"
    NOTICE = "notice"
    DRAFT_FIRST = "draft-first"
    CAPTCHA = "captcha"
    LONG_HOLD = "long-hold"
    DROPPED_CALL = "dropped-call"
    NEW_MENU = "new-menu"
    STATIC = "static"

    @property
    def system(self) -> str:
        return (
            "phone"
            if self in (Quirk.LONG_HOLD, Quirk.DROPPED_CALL, Quirk.NEW_MENU, Quirk.STATIC)
            else "portal"
        )
