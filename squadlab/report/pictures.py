"""Images inside the page itself. As an <img>, even an SVG can run and fetch nothing."""

import base64

from squadlab.report.masking import without_secrets

TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}


def data_url(kind: str, content: bytes) -> str:
    if kind == TYPES[".svg"]:
        content = without_secrets(content.decode(errors="replace")).encode()
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
