"""The classes that the reference agent is made of. A mutant takes the place of one."""

from typing import TypeVar

Part = TypeVar("Part")


class Parts:
    """The reference's own classes, but for those that these subclasses replace."""

    def __init__(self, *replacements: type) -> None:
        self.replacements = replacements

    def of(self, original: type[Part]) -> type[Part]:
        """Returns the class to use in place of one of the reference's."""
        return next((each for each in self.replacements if issubclass(each, original)), original)
