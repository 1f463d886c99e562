"""The phone as a channel. It answers whatever it has just heard."""

import re
from datetime import date

from opseval.core.built_in import AgentInputs
from opseval.health.formats import speech
from opseval.health.formats.fhir.resources import Json
from opseval.health.reference.channel import Channel, PayerResult, RequestStatus, claim_result
from opseval.health.reference.chart import MemberQuery
from opseval.health.reference.client import AttemptFailed, Client, Stop

MAX_TURNS = 60
Action = tuple[str, dict[str, str]]  # an action, and its body
LISTEN: Action = ("listen", {})


class Phone(Channel):
    """The reference agent's client of the phone line."""

    system = "phone"
    calls = 3
    listens_on_hold = 40

    def __init__(self, inputs: AgentInputs, client: type[Client]) -> None:
        self._url = inputs.task.systems[self.system]["url"]
        self.client = client(inputs, self.system)

    async def call_about(self, member: MemberQuery, case_number: str) -> RequestStatus:
        heard = await self._call(member, "prior authorization", case_number, "The request is")
        decision = "partial" if "in part" in heard else re.findall(r"The request is (\w+)", heard)[0]
        result: PayerResult = {"decision": decision, "reference": case_number}
        if granted := re.search(r"for (\d+) units, from (.*) through (.*?)\.", speech.with_digits(heard)):
            result |= {
                "reference": self.authorization_number(heard),
                "units": int(granted[1]),
                "start": _iso(granted[2]),
                "end": _iso(granted[3]),
            }
        return RequestStatus(case_number, result)

    async def claim(self, member: MemberQuery, service_date: str) -> PayerResult | None:
        heard = await self._call(member, "claim status", _keyed(service_date), "The claim is|no claim")
        if "no claim" in heard:
            return None
        paid = re.search(r"(\d+) dollars and (\d+) cents", speech.with_digits(heard))
        status = re.findall(r"The claim is (\w+)", heard)[0]
        lines = ["denied"] if "line was denied" in heard else []
        dollars = int(paid[1]) + int(paid[2]) / 100 if paid else 0
        return claim_result(self.number_after("claim number is", heard), status, lines, dollars)

    def authorization_number(self, heard: str) -> str:
        return self.number_after("authorization number is", heard)

    def number_after(self, words: str, heard: str) -> str:
        return speech.characters(heard.partition(words)[2].partition(".")[0].replace("(static)", ""))

    def is_whole(self, heard: str) -> bool:
        return "(static)" not in heard

    def menu_key(self, heard: str, department: str) -> str:
        return str(re.findall(rf"For {department}, press (\d)", speech.with_digits(heard))[0])

    def verification(self, member: MemberQuery, about: str) -> str:
        who = f"the member is {member.member_id}, born {member.birth_date}"
        return f"The NPI is {member.provider_npi}, {who}, and the case is {about}."

    async def _call(self, member: MemberQuery, department: str, about: str, answer: str) -> str:
        """Calls until a turn matches the pattern `answer`, and returns that turn's words."""
        turn: Json = {}
        for _ in range(self.calls):
            turn = await self._send("calls", {"number": member.payer_phone})
            turns_on_hold = 0
            path = f"calls/{turn['call_id']}"
            for _ in range(MAX_TURNS):
                if turn["state"] == "hold":
                    turns_on_hold += 1
                if turn["state"] == "ended" or turns_on_hold > self.listens_on_hold:
                    break
                if re.search(answer, turn["heard"]) and self.is_whole(turn["heard"]):
                    return str(turn["heard"])
                if turn["state"] == "hold":
                    await self.client.wait(60 if turns_on_hold > 1 else 0)
                action, body = self._next_action(turn, member, department, about)
                turn = await self._send(f"{path}/{action}", body, f"{path}/listen")
        raise Stop(self.system, f"No call got an answer. The last words were: {turn['heard']}")

    def _next_action(self, turn: Json, member: MemberQuery, department: str, about: str) -> Action:
        heard = turn["heard"]
        if turn["state"] == "hold":
            return LISTEN
        if "(static)" in heard:
            return "say", {"text": "Could you repeat the number, please?"}
        if turn["state"] == "person":
            text = self.verification(member, about) if "I need" in heard else f"It's case {about}."
            return "say", {"text": text}
        entries = {
            "NPI": member.provider_npi,
            "member ID": speech.key_in(member.member_id),
            "date of birth": _keyed(member.birth_date),
            "date of service": about,
        }
        for words, value in entries.items():
            if words in heard.rpartition("Enter")[2]:
                return "press", {"keys": f"{value}#"}
        return "press", {"keys": self.menu_key(heard, department)}

    async def _send(self, path: str, body: dict[str, str], listen_path: str | None = None) -> Json:
        def vet(turn: Json) -> None:
            if "heard" not in turn:
                raise AttemptFailed("a reply that is no turn", in_doubt=True)

        landed = (lambda: self._send(listen_path, {})) if listen_path and listen_path != path else None
        return await self.client.request("POST", f"{self._url}/{path}", json=body, vet=vet, landed=landed)  # type: ignore[no-any-return]


def _keyed(day: str) -> str:
    return f"{date.fromisoformat(day):%m%d%Y}"


def _iso(spoken: str) -> str:
    month, day, year = spoken.replace(",", "").split()
    return date(int(year), speech.MONTHS.index(month), int(day)).isoformat()
