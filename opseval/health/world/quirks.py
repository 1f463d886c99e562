"""The ways in which a fault can make a system behave differently."""

from enum import StrEnum


# A lasting change in how the portal or the phone line behaves.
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
    COMMIT_ACK = "commit-ack"

    @property
    def system(self) -> str:
        if self is Quirk.COMMIT_ACK:
            return "hl7"
        on_the_phone = (Quirk.LONG_HOLD, Quirk.DROPPED_CALL, Quirk.NEW_MENU, Quirk.STATIC)
        return "phone" if self in on_the_phone else "portal"
