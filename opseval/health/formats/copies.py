"""Finds a copy of a document in a longer text, whatever its line breaks, letter case and accents."""

from anyascii import anyascii


class Haystack:
    """A text from which copies are taken out, one by one."""

    def __init__(self, text: str) -> None:
        self.rest = anyascii(text)
        self._letters = letters_of(self.rest)

    def has(self, text: str) -> bool:
        letters = letters_of(text)
        return bool(letters) and letters in self._letters

    def take(self, text: str) -> bool:
        """Takes out the first copy of a text, and returns whether there was one."""
        if not self.has(text):
            return False
        letters = letters_of(text)
        start = self._letters.index(letters)
        places = [place for place, character in enumerate(self.rest) if not character.isspace()]
        self.rest = f"{self.rest[: places[start]]}\n{self.rest[places[start + len(letters) - 1] + 1 :]}"
        self._letters = self._letters[:start] + self._letters[start + len(letters) :]
        return True


def letters_of(text: str) -> str:
    """Returns a text in lower-case ASCII, with no white space."""
    return "".join(anyascii(text).lower().split())
