"""Base64 as text."""

import base64


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode()


def decode(data: str) -> bytes:
    """Returns the bytes in base64 text, which may be wrapped. Raises ValueError for other text."""
    return base64.b64decode("".join(data.split()), validate=True)
