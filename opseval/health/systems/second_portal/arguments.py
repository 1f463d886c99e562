"""The arguments of each call that the application makes."""

from datetime import date
from typing import Literal

from pydantic import ConfigDict, Field, StrictBool

from opseval.core.base64_text import decode
from opseval.core.models import Frozen
from opseval.health.values import Answer
from opseval.health.world.documents import MAX_PER_REQUEST, PayerDocument
from opseval.health.world.intake import Refusal

MAX_REPLIES = 200


# What any call is about, whatever else it has.
class About(Frozen):
    model_config = ConfigDict(extra="ignore")

    plan: str = ""
    subscriber: str = ""
    tracking: str = ""
    text: str = ""


class SignIn(Frozen):
    user_id: str
    passphrase: str


class ForPlan(Frozen):
    plan: str = Field(description="The payer ID.", max_length=40)


class Suggest(ForPlan):
    kind: Literal["procedure", "condition"]
    text: str = Field(description="The start of a code, or words of its name.", max_length=300)


class Activity(ForPlan):
    subscriber: str = Field(description="The member ID.", min_length=1, max_length=40)


class Criteria(Activity):
    procedure: str = Field(description="The service code.", max_length=40)


class Precertification(Criteria):
    born: date
    condition: str = Field(description="The diagnosis code.", max_length=40)
    quantity: int
    from_day: date
    to_day: date
    clinician_npi: str
    clinician_name: str
    callback: str = Field(description="The clinician's phone number.", max_length=40)
    replies: dict[str, StrictBool | Answer] = Field(
        description="By the key of each prompt that applies. A date is YYYY-MM-DD.", max_length=MAX_REPLIES
    )
    despite_duplicate: bool = False


class File(Frozen):
    name: str = Field(examples=["note.txt"])
    content_base64: str

    def document(self) -> PayerDocument:
        try:
            return PayerDocument(self.name, decode(self.content_base64))
        except ValueError:
            raise Refusal({"content_base64": "The file is not in base64."}) from None


class ForTracking(ForPlan):
    tracking: str = Field(description="The case number.", max_length=40)


class AddRecord(ForTracking):
    file: File


class Appeal(ForTracking):
    statement: str = Field("", max_length=4000)
    files: tuple[File, ...] = Field(min_length=1, max_length=MAX_PER_REQUEST)
