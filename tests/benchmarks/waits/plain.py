"""The project's own build tool, on a copy of its own."""

import shutil
import subprocess
import time


def seconds_of(command, folder, *, exits=(0,)):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode in exits, (done.stdout + done.stderr).decode()[-3000:]
    return time.perf_counter() - started


class Maven:
    def __init__(self, root):
        self.root, self._command = root, [shutil.which("mvn"), "-B", "test"]

    def whole(self):
        return seconds_of(self._command, self.root)

    def one_class(self, folder, name):
        modules = ["-pl", folder, "-am", "-Dsurefire.failIfNoSpecifiedTests=false"] if folder else []
        return seconds_of([*self._command, f"-Dtest={name}", *modules], self.root)

    def close(self):
        """Nothing of it stays."""


class Gradle:
    """With a warm daemon, as its users have one."""

    def __init__(self, root):
        daemons = f"-Dorg.gradle.daemon.registry.base={root.parent / 'daemons'}"
        self.root, self._command = root, [shutil.which("gradle"), daemons, "--no-build-cache"]

    def whole(self):
        seconds_of([*self._command, "testClasses"], self.root)
        return seconds_of([*self._command, "clean", "test"], self.root)

    def one_class(self, folder, name):
        task = f":{folder}:test" if folder else ":test"
        return seconds_of([*self._command, task, "--tests", name], self.root)

    def close(self):
        subprocess.run([*self._command, "--stop"], cwd=self.root, capture_output=True)


def tool_of(root):
    return Maven(root) if (root / "pom.xml").exists() else Gradle(root)
