"""Names that git and every file system accept, whatever a model called its task."""

import hashlib
import re

_PLAIN = re.compile(r"(?!.*--|(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")


def slug(text: str) -> str:
    """A plain id as it is; any other as its readable part, two dashes and a digest."""
    if _PLAIN.fullmatch(text):
        return text
    readable = "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:40].rstrip("-") or "id"
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable}--{digest}"


def branch_name(run_id: str, result_id: str) -> str:
    return f"squadlab/{slug(run_id)}/{slug(result_id)}"
