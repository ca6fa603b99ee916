"""A container image made of this machine's own JDK, Maven, Gradle and shell, so that no registry is needed."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

PROGRAMS = (
    "sh cat chmod dirname env expr find git grep head ls mkdir readlink "
    "sed sha256sum sleep tail tar tr uname xargs"
)
_FOR_GRADLE = ("libpthread.so.0", "libdl.so.2", "libutil.so.1")  # its own native libraries need them
_UNNEEDED = ("jmods", "man", "legal", "docs", "src.zip", "include")


def write_image(archive):
    """Returns the image's PATH."""
    jdk = Path(os.environ.get("JAVA_HOME") or Path(shutil.which("javac")).resolve().parents[1]).resolve()
    maven = Path(shutil.which("mvn")).resolve().parents[1]
    gradle = (
        Path(os.environ["COMPILELOOP_TEST_GRADLE"], "gradle-9/bin/gradle").resolve(strict=True).parents[1]
    )
    programs = {f"bin/{name}": shutil.which(name) for name in PROGRAMS.split()}
    natives = [*programs.values(), jdk / "bin/java", *jdk.glob("lib/server/*.so"), jdk / "lib/libzip.so"]
    linked = subprocess.run(["ldd", *natives], capture_output=True, text=True).stdout
    libraries = {path for path in re.findall(r"(/\S+) \(0x", linked) if not path.startswith(str(jdk))}
    libc = next(Path(path) for path in libraries if "/libc.so" in path)
    libraries |= {str(libc.with_name(name)) for name in _FOR_GRADLE}
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, source in programs.items():
            tar.add(source, name)
        for path in (*libraries, "/usr/lib/locale/C.utf8"):
            tar.add(path)
        _add_tree(tar, jdk, "opt/jdk")
        _add_tree(tar, maven, "opt/maven")
        _add_tree(tar, gradle, "opt/gradle")
        for name, kind, mode in (
            ("tmp", tarfile.DIRTYPE, 0o1777),
            ("etc/passwd", tarfile.REGTYPE, 0o644),
            ("etc/group", tarfile.REGTYPE, 0o644),
        ):
            empty = tarfile.TarInfo(name)
            empty.type, empty.mode = kind, mode
            tar.addfile(empty)
    return "/opt/jdk/bin:/opt/maven/bin:/opt/gradle/bin:/bin"


def _add_tree(tar, source, name):
    """With links resolved: a distribution spreads these programs over the whole disk."""
    if source.exists() and source.name not in _UNNEEDED:
        tar.add(source, name, recursive=False)
        for child in source.iterdir() if source.is_dir() else ():
            _add_tree(tar, child, f"{name}/{child.name}")
