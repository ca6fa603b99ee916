"""The classes that a build compiled from Kotlin, Groovy or Scala, which the project's Java may use."""

import io
import tempfile
import zipfile
from pathlib import Path

from compileloop_lsp.core.class_file import source_name
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private

_SUFFIXES = (".kt", ".groovy", ".scala")


def other_classes(output: Path) -> tuple[str, ...]:
    """A jar of those in `output`, if there are any. It is kept in the cache, as the next build deletes them."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in sorted(output.rglob("*.class")):
            if file.is_file() and _is_of_another_language(data := file.read_bytes()):
                archive.writestr(zipfile.ZipInfo(file.relative_to(output).as_posix()), data)
        if not archive.namelist():
            return ()
    jar = make_private(cache_folder() / "jvm") / f"classes-{digest_of(packed.getvalue())[:16]}.jar"
    try:
        if not jar.is_file() or jar.read_bytes() != packed.getvalue():
            with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
                Path(scratch, jar.name).write_bytes(packed.getvalue())
                Path(scratch, jar.name).replace(jar)
    except OSError as error:
        raise cannot_write(jar, error) from error
    return (str(jar),)


def _is_of_another_language(data: bytes) -> bool:
    """Most classes are Java's, and need not be parsed."""
    return any(suffix.encode() in data for suffix in _SUFFIXES) and source_name(data).endswith(_SUFFIXES)
