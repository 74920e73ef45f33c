"""The front end's files. A widget's module cannot import another, so they are joined here."""

from squadlab.home import shipped


def joined(*names: str) -> str:
    return "\n".join((shipped("widgets") / name).read_text(encoding="utf-8") for name in names)
