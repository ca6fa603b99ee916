"""Looks into jars."""

import os
import re
import struct
import zipfile
import zlib
from collections import Counter

from compileloop_lsp.core.class_file import java_release

_END = b"PK\x05\x06"
_LONGEST_END = 22 + 0xFFFF
_UNREADABLE = (OSError, KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def holds(jar: str, name: str) -> bool:
    """Whether it has the class `a.b.C`, or any class of `a.b.*`."""
    return bool(classes_in(jar, name))


def classes_in(jar: str, name: str) -> set[str]:
    """Thousands of jars are asked, so each is parsed only if the bytes of its directory have the name."""
    start = name.removesuffix("*").replace(".", "/")
    if start.encode() not in _directory(jar):
        return set()
    entry = re.compile(re.escape(start) + (r"[^/-]+" if name.endswith("*") else "") + r"\.class")
    return set(filter(entry.fullmatch, _entries(jar)))


def has_namesake(jar: str, name: str) -> bool:
    return f"/{name.rpartition('.')[2]}.class".encode() in _directory(jar)


def java_needed(jar: str, name: str) -> int:
    try:
        with zipfile.ZipFile(jar) as archive, archive.open(min(classes_in(jar, name))) as stream:
            return java_release(stream.read(8)) or 0
    except _UNREADABLE:
        return 0


def is_bundle(jar: str, artifact: str, name: str) -> bool:
    """Whether the class may be a copy that came along with another library or a program."""
    entries = _entries(jar)
    packed = {e.split("/")[-2] for e in entries if e.startswith("META-INF/maven/") and e.endswith("/pom.xml")}
    classes = (entry for entry in entries if entry.endswith(".class") and not entry.startswith("META-INF/"))
    homes = Counter(tuple(entry.split("/")[:-1][:2]) for entry in classes)
    return bool(packed - {artifact}) or 2 * homes[tuple(name.split(".")[:-1][:2])] <= homes.total()


def _entries(jar: str) -> list[str]:
    try:
        with zipfile.ZipFile(jar) as archive:
            return archive.namelist()
    except _UNREADABLE:
        return []


def _directory(jar: str) -> bytes:
    try:
        with open(jar, "rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            for length in (22, _LONGEST_END):  # the longer only with a comment
                start = stream.seek(max(size - length, 0))
                tail = stream.read()
                if (end := tail.rfind(_END)) >= 0:
                    stream.seek(max(start + end - struct.unpack_from("<I", tail, end + 12)[0] - 76, 0))
                    return stream.read()  # 76 bytes more, for the records of ZIP64
    except (OSError, struct.error):
        pass
    return b""
