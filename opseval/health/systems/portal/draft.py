"""A request that the payer has not received, with each revision that a page may have shown of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from opseval.health.world.documents import PayerDocument, check_count


@dataclass(frozen=True)
class Revision:
    """What a draft held at one time."""

    values: Mapping[str, str] = field(default_factory=dict)  # the form's texts, by field name
    documents: Mapping[int, PayerDocument] = field(default_factory=dict)  # by an id that is never used again


@dataclass
class Draft:
    """A draft. Each form on its pages carries the number of the revision that the page shows."""

    id: str
    payer_id: str
    member_id: str
    revisions: list[Revision] = field(default_factory=lambda: [Revision()])
    uploads: int = 0  # with those that were removed, so it is the next document's id
    steps_sent: set[str] = field(default_factory=set)
    steps_done: set[str] = field(default_factory=set)
    case_number: str | None = None

    @property
    def path(self) -> str:
        return f"/payers/{self.payer_id}/drafts/{self.id}"

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    @property
    def revision_number(self) -> int:
        return len(self.revisions) - 1

    def revision(self, number: str | None) -> Revision:
        """Returns the revision that a form names: the latest for no number, an empty one for a bad one."""
        if not number:
            return self.latest
        return next((each for at, each in enumerate(self.revisions) if str(at) == number), Revision())

    def save(self, values: Mapping[str, str]) -> bool:
        """Saves some texts, and returns whether that changed any."""
        merged = {**self.latest.values, **values}
        if merged == self.latest.values:
            return False
        self.revisions.append(replace(self.latest, values=merged))
        return True

    def attach(self, document: PayerDocument) -> None:
        """Adds a document. Raises a Refusal if there are too many."""
        check_count(len(self.latest.documents) + 1)
        self.revisions.append(
            replace(self.latest, documents={**self.latest.documents, self.uploads: document})
        )
        self.uploads += 1

    def remove(self, upload_id: str) -> None:
        """Takes a document out. To remove it again changes nothing."""
        kept = {key: each for key, each in self.latest.documents.items() if str(key) != upload_id}
        if len(kept) < len(self.latest.documents):
            self.revisions.append(replace(self.latest, documents=kept))
