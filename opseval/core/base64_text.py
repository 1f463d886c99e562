"""Base64 as text."""

import base64


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode()


def decode(data: str) -> bytes:
    """Raises ValueError unless the text is base64, which may be wrapped."""
    return base64.b64decode("".join(data.split()), validate=True)
