"""What a system says of a request: what it asks for, what it changed, and what its reply decides."""

from opseval.core.extensible import Extensible

EVERY_TYPE = "*"  # the `resource_type` of a call that asks for all types at once


class Call(Extensible):
    """One operation that a request asks for."""

    operation: str
    subject: str  # equal for a request and its retry, and different for other calls of the operation
    resource_type: str | None = None
    reference: str | None = None  # the one resource that it names
    written_as: str | None = None  # its URL in the body of a request that has several calls


class Change(Extensible):
    """Something that a system committed. A subclass gives `kind` a literal value, and adds its own fields."""

    kind: str

    @property
    def summary(self) -> str:
        """One line for a timeline."""
        fields = ", ".join(f"{name} {value}" for name, value in self if name != "kind")
        return f"{self.kind}: {fields}"

    @property
    def record_name(self) -> str:
        """The name of the record that it made, or nothing if that is not known."""
        return ""

    @property
    def submitted_for(self) -> object:
        """For a submission, a value that any duplicate of it shares. For any other change, None."""
        return None

    def duplicates(self, earlier: "Change") -> bool:
        """Whether it asks again for what an earlier submission with the same `submitted_for` did."""
        return True

    @property
    def withdraws(self) -> str:
        """The `record_name` of the submission that it takes back, if any."""
        return ""


class Ruling(Extensible):
    """A decision that a reply tells the agent of."""

    @property
    def summary(self) -> str:
        """A few words for a timeline."""
        return ", ".join(str(value) for _, value in self if value is not None)
