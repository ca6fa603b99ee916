"""Installs the server into a private environment. Both clients run this, with whatever Python they find.

Usage: python -I install_server.py WHEEL_OR_CHECKOUT ENVIRONMENT

The last line on stderr says what went wrong. The syntax stays within Python 3.6, so that an old
Python gets as far as saying that it is too old.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST = (3, 11)
DONE = "installed"  # written last: the clients ignore an environment that lacks this file


def main(arguments):
    if len(arguments) != 2:
        sys.exit("Usage: python -I install_server.py WHEEL_OR_CHECKOUT ENVIRONMENT")
    if sys.version_info < OLDEST:
        sys.exit(f"{sys.executable} is older than Python {OLDEST[0]}.{OLDEST[1]}. Install a newer Python.")
    # Absolute, so that pip can never take the source for the name of a package.
    source, environment = (Path(argument).absolute() for argument in arguments)
    if not (source.is_file() or (source / "pyproject.toml").is_file()):
        sys.exit(f"{source} is neither a wheel nor a checkout. Install the editor's plugin again.")
    try:
        environment.parent.mkdir(parents=True, exist_ok=True)
        with only_installer(environment.parent):
            if not ((environment / DONE).is_file() and python_of(environment).exists()):
                install(source, environment)
                remove_old_versions(environment.parent)
    except OSError as error:
        sys.exit(f"Cannot write {environment}: {error.strerror or error}. Check its permissions and space.")


def install(source, environment):
    python = str(python_of(environment))
    venv = [sys.executable, "-I", "-m", "venv", "--clear", str(environment)]
    # Editable, so that an update of the plugin's checkout updates the server with it.
    target = ["--editable", str(source)] if source.is_dir() else [str(source)]
    # uv is much quicker. Where it fails, pip may be set up for a mirror that uv does not know.
    uv = shutil.which("uv")
    if not (
        uv and succeeds(*venv, "--without-pip") and succeeds(uv, "pip", "install", "-p", python, *target)
    ):
        if not succeeds(*venv):
            sys.exit(f"{sys.executable} cannot create an environment. On Debian, install python3-venv.")
        options = ["--no-input", "--no-compile", "--no-user", "--disable-pip-version-check"]
        if not succeeds(python, "-I", "-m", "pip", "install", *options, *target):
            sys.exit(
                "The server's dependencies could not be installed. Check the network and pip's settings."
            )
    (environment / DONE).touch()


def python_of(environment):
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def succeeds(*command):
    return subprocess.call(command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) == 0


def remove_old_versions(folder):
    """The version before this one stays: another window may still be running it."""
    markers = sorted(folder.glob(f"server-*/{DONE}"), key=lambda marker: marker.stat().st_mtime)
    for marker in markers[:-2]:
        marker.unlink()
        shutil.rmtree(marker.parent, ignore_errors=True)


@contextlib.contextmanager
def only_installer(folder):
    """After an update, every open window starts an installation at the same moment."""
    with open(folder / "install.lock", "w") as lock:
        if os.name == "nt":
            import errno
            import msvcrt

            while True:
                try:
                    msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
                    break
                except OSError as error:
                    if error.errno != errno.EDEADLOCK:  # it gives up every ten seconds
                        raise
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


if __name__ == "__main__":
    main(sys.argv[1:])
