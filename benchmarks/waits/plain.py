"""The project's own build tool, on a copy of its own."""

import shutil
import subprocess
import time

_MOST_SECONDS = 600


def timed(command, folder):
    """The seconds, or None if it failed, and its last words."""
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", timeout=_MOST_SECONDS)
    if done.returncode:
        return None, done.stdout[-1500:] + done.stderr[-1500:]
    return time.perf_counter() - started, done.stdout[-300:]


class Maven:
    def __init__(self, root):
        self.root, self._command = root, [shutil.which("mvn"), "-B", "test"]

    def whole(self):
        return timed(self._command, self.root)

    def one_class(self, folder, name):
        modules = ["-pl", folder, "-am", "-Dsurefire.failIfNoSpecifiedTests=false"] if folder else []
        return timed([*self._command, f"-Dtest={name}", *modules], self.root)

    def close(self):
        """Nothing of it stays."""


class Gradle:
    """With a warm daemon, as its users have one."""

    def __init__(self, root):
        daemons = f"-Dorg.gradle.daemon.registry.base={root.parent / 'daemons'}"
        self.root, self._command = root, [shutil.which("gradle"), daemons, "--no-build-cache"]

    def whole(self):
        timed([*self._command, "testClasses"], self.root)
        return timed([*self._command, "clean", "test"], self.root)

    def one_class(self, folder, name):
        task = f":{folder}:test" if folder else ":test"
        return timed([*self._command, task, "--tests", name], self.root)

    def close(self):
        subprocess.run([*self._command, "--stop"], cwd=self.root, capture_output=True)


def tool_of(root):
    return Maven(root) if (root / "pom.xml").exists() else Gradle(root)
