"""Paths within a project: their short forms, and which ones a patch may name."""

import re

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.IGNORECASE)
_LONGEST_PATH = 1024  # as on macOS
_NOT_IN_A_PATH = re.compile(r'[\\<>:"|?*\x00-\x1f]')


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def short_place(path: str, line: int) -> str:
    """As in `Cart.java:26`. `line` counts from zero."""
    return f"{file_name(path)}:{line + 1}"


def path_violations(path: str) -> list[str]:
    """Why `path` is no plain relative path on every system."""
    parts = path.split("/")
    if path.startswith("/") or re.match(r"[A-Za-z]:", path):
        return ["absolute paths are refused"]
    if len(path) > _LONGEST_PATH:
        return [f"the path has more than {_LONGEST_PATH} characters"]
    if ".." in parts:
        return ["paths that leave the project are refused"]
    if any(part.startswith(".") for part in parts):
        return ["hidden files and folders, such as Git and CI metadata, are refused"]
    if any(_WINDOWS_DEVICE.fullmatch(part) for part in parts):
        return ["the name is a reserved device name on Windows"]
    if _NOT_IN_A_PATH.search(path) or any(not part or part.endswith((" ", ".")) for part in parts):
        return ["the path is not valid on every system"]
    return []
