"""Where squadlab keeps its data, and where it finds the files that it ships."""

import os
from pathlib import Path


def home() -> Path:
    """The folder of all stored data. It may not exist yet."""
    if chosen := os.environ.get("SQUADLAB_HOME"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("squadlab", appauthor=False).resolve()


def private_folder(*parts: str) -> Path:
    """A folder inside the home, created so that only the user can enter it."""
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for part in parts:
        folder /= part
        folder.mkdir(mode=0o700, exist_ok=True)
        if (mode := folder.stat().st_mode) & 0o077:  # It was there already, as after a restore.
            folder.chmod(mode & 0o700)
    return folder


def shipped(name: str) -> Path:
    """`widgets` or `notebooks`: inside an installed package, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "shipped" / name
    return installed if installed.is_dir() else package.parent / name
