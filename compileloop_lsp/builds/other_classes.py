"""The classes that a build compiled from Kotlin, Groovy or Scala, which the project's Java may use."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.core.class_file import source_name
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.system.folders import cache_folder, make_private, write_atomically

OTHER_LANGUAGES = (".kt", ".groovy", ".scala")


def other_classes(output: Path) -> tuple[str, ...]:
    """A jar of those in `output`, if there are any. It is kept in the cache, as the next build deletes them."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in sorted(output.rglob("*.class")):
            if file.is_file() and _is_of_another_language(data := file.read_bytes()):
                archive.writestr(zipfile.ZipInfo(file.relative_to(output).as_posix()), data)
        if not archive.namelist():
            return ()
    content = packed.getvalue()
    jar = make_private(cache_folder() / "jvm") / f"classes-{digest_of(content)[:16]}.jar"
    with suppress(OSError):
        if jar.read_bytes() == content:  # a new time stamp would outdate all that was built with it
            return (str(jar),)
    write_atomically(jar, content)
    return (str(jar),)


def _is_of_another_language(data: bytes) -> bool:
    """Most classes are Java's, and need not be parsed."""
    may_be = any(suffix.encode() in data for suffix in OTHER_LANGUAGES)
    return may_be and source_name(data).endswith(OTHER_LANGUAGES)
