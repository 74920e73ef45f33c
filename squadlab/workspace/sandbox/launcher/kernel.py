"""The Linux calls that the standard library lacks."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)

# These have the same number on every architecture, and no wrapper in older C libraries.
_NUMBERS = {"open_tree": 428, "move_mount": 429, "mount_setattr": 442}
_KEYCTL = {"x86_64": 250, "aarch64": 219}

SET_PDEATHSIG = 1
SET_DUMPABLE = 4
CAPBSET_DROP = 24
SET_CHILD_SUBREAPER = 36
SET_NO_NEW_PRIVS = 38


def _for_c(value: int | str | bytes | None) -> object:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return os.fsencode(value) if isinstance(value, str) else value


def call(name: str, *arguments: int | str | bytes | None) -> int:
    values = [_for_c(each) for each in arguments]
    if name in _NUMBERS:
        result: int = _libc.syscall(ctypes.c_long(_NUMBERS[name]), *values)
    else:
        result = getattr(_libc, name)(*values)
    if result < 0:
        code = ctypes.get_errno()
        paths = [each for each in arguments if each and isinstance(each, str)]
        raise OSError(code, f"{name}({', '.join(paths)}): {os.strerror(code)}")
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def leave_keyring() -> None:
    """Swap the session keyring, where Kerberos keeps tickets, for an empty one."""
    if number := _KEYCTL.get(os.uname().machine):
        _libc.syscall(ctypes.c_long(number), ctypes.c_long(1), None)


def read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode(errors="replace")


def write(path: str, value: object) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(str(value).encode())
