"""Which of a case's needs an API meets. A case that it can't carry is left out, and fails nobody."""

from opseval.health import needs
from opseval.health.operations import PAYER_ATTACH, PAYER_REQUIREMENTS, PAYER_SUBMIT
from opseval.health.systems.described.api import Api


def meets(api: Api, need: str, *, is_forwarded: bool) -> bool:
    submit = api.first_route(PAYER_SUBMIT)
    if need == PAYER_ATTACH and submit and "content" in submit.carries:
        return True
    if api.first_route(need.partition(" ")[0]) is None and need != needs.EARLIER_APPROVAL:
        return False
    if need.startswith(needs.ANSWER_TO):
        return submit is not None and submit.carries_answer(need.removeprefix(needs.ANSWER_TO))
    match need:
        case needs.EARLIER_APPROVAL:
            return api.member_lookup is not None and bool(api.later_replies) and not is_forwarded
        case needs.UNKNOWN_MEMBER | needs.UNKNOWN_CLAIM:
            return not is_forwarded
        case needs.LATER_DECISION:
            polled = (each for each in api.case_replies if each is not api.webhook)
            return bool(api.later_replies) and all(
                each.can_say("pended") for each in polled if each.can_say("approved")
            )
        case needs.NOT_REQUIRED:
            can_ask = api.first_route(PAYER_REQUIREMENTS) is not None
            return can_ask or (submit is not None and submit.replies.can_say("not-required"))
        case needs.ASKING_FOR_A_CALL:
            return all("reason" in each.names for each in api.case_replies)
    return True
