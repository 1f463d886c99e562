"""Where an API's webhooks go: to the agent's own listener, or to an inbox that opseval holds for it."""

import hashlib
import hmac

from opseval.core.base64_text import encode
from opseval.core.http import Reply, Request, parse_json
from opseval.core.system import Handled, Notice, Undelivered
from opseval.core.values import Ruling
from opseval.health.systems.described.api import INBOX_PATH, Api
from opseval.health.systems.described.held import HeldRequest
from opseval.health.systems.posting import fetch, is_on_this_machine
from opseval.patterns.reading import Values


class Webhooks:
    """The webhooks of one API in one trial."""

    def __init__(self, api: Api, url: str, secret: str, fixed_url: str | None) -> None:
        self._api = api
        self._secret = secret
        self._fixed_url = fixed_url  # the file's, which takes the place of any that the agent gives
        self._inbox_url = url + INBOX_PATH
        self._subscribed_url: str | None = None
        self._has_opened_inbox = False
        self._bound_for_inbox: dict[int, tuple[Ruling, ...]] = {}  # what each notice tells, by its id()
        self._inbox: list[Notice] = []

    def subscribe(self, callback_url: str | None) -> None:
        """Keeps the last URL that the agent gave, for the requests that have none of their own."""
        self._subscribed_url = callback_url or self._subscribed_url

    def has_receiver(self, held: HeldRequest) -> bool:
        return self._receiver(held) is not None

    def signed(self, decision: str, values: Values) -> Reply:
        """Returns a webhook's headers and body, with the body's HMAC-SHA256 where a header asks for it."""
        assert self._api.webhook
        values = values | {"secret": self._secret}
        signature = hmac.digest(
            self._secret.encode(), self._api.webhook.fill(decision, values).body, hashlib.sha256
        )
        return self._api.webhook.fill(
            decision, values | {"signature": signature.hex(), "signature_base64": encode(signature)}
        )

    def notice(self, held: HeldRequest | None, message: Reply, told: tuple[Ruling, ...]) -> Notice:
        url = self._receiver(held) or self._inbox_url
        request = Request("POST", url, headers=message.headers, body=message.body)
        subject = held.number if held else "webhook"
        if url != self._inbox_url:
            return Notice(request, subject, told)
        notice = Notice(request, subject)  # the agent is told only when it reads its inbox
        self._bound_for_inbox[id(notice)] = told
        return notice

    def read_inbox(self) -> Handled:
        """Returns the body of each webhook so far. From the first look on, they all go to the inbox."""
        self._has_opened_inbox = True
        told = tuple(each for notice in self._inbox for each in self._bound_for_inbox[id(notice)])
        return Handled(Reply.json(200, [_body_of(each.request) for each in self._inbox]), determinations=told)

    async def deliver(self, notice: Notice) -> int | None:
        """Returns the status that the agent answered a webhook with. Raises Undelivered."""
        url = notice.request.path
        if url == self._inbox_url:
            self._inbox.append(notice)
            return None
        if url != self._fixed_url and not is_on_this_machine(url):
            raise Undelivered("its URL is not on this machine; to allow it, give it as the webhook's `url`")
        reply = await fetch(notice.request)
        return reply.status if reply else None

    def _receiver(self, held: HeldRequest | None) -> str | None:
        if self._has_opened_inbox:
            return self._inbox_url
        return self._fixed_url or (held.callback_url if held else None) or self._subscribed_url


def _body_of(request: Request) -> object:
    try:
        return parse_json(request.body)
    except ValueError:
        return request.text
