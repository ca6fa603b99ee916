"""A Podman of the tests' own, with its own storage. The Docker CLI reaches it as it would a remote engine."""

import http.server
import os
import shutil
import subprocess
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from compileloop_lsp import Outcome, check
from tests.containers.image import write_image
from tests.support.maven import project, write

IMAGE = "localhost/compileloop-test"
BARE_IMAGE = "localhost/compileloop-test-bare"  # its JDK and Maven are not on the PATH
# Works on a machine that is itself a sandbox, and leaves its firewall alone.
_CONTAINERS_CONF = """
[containers]
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"  # two engines that start at once would race for the one in shared memory
exit_command_delay = 5
tmp_dir = "{0}/tmp"
[network]
network_config_dir = "{0}/networks"
"""
_STORAGE_CONF = '[storage]\ndriver = "overlay"\ngraphroot = "{0}/storage"\nrunroot = "{0}/run"\n'


def podman(*arguments):
    done = subprocess.run(["podman", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def containers():
    return podman("ps", "--all", "--quiet").split()


@pytest.fixture(scope="session")
def engine():
    folder = Path(tempfile.mkdtemp(prefix="engine-"))  # short, because it holds sockets
    write(
        folder,
        {"containers.conf": _CONTAINERS_CONF.format(folder), "storage.conf": _STORAGE_CONF.format(folder)},
    )
    write(folder, {"docker/config.json": "{}"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        patch.setenv("DOCKER_HOST", f"unix://{folder}/api")
        patch.setenv("DOCKER_CONFIG", str(folder / "docker"))
        for name in ("CONTAINER_HOST", "CONTAINER_CONNECTION", "DOCKER_CONTEXT"):
            patch.delenv(name, raising=False)
        path = write_image(folder / "image.tar")
        podman("import", "--change", f"ENV PATH={path}", folder / "image.tar", IMAGE)
        podman("create", "--name=bare", IMAGE, "sh")
        podman("commit", "--change", "ENV PATH=/bin", "bare", BARE_IMAGE)
        podman("rm", "bare")
        with subprocess.Popen(
            ["podman", "system", "service", "--time=0", os.environ["DOCKER_HOST"]]
        ) as service:
            try:
                while not (folder / "api").exists():
                    assert service.poll() is None
                    time.sleep(0.05)
                yield
            finally:
                service.terminate()
                podman("rm", "--all", "--force", "--time=0")
    subprocess.run(["umount", folder / "storage/overlay"], capture_output=True)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def maven_settings(tmp_path_factory):
    """Settings that take every dependency from this machine's own repository, served on loopback."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    folder = tmp_path_factory.mktemp("repository")
    assert check(project(folder / "fills-it")).outcome is Outcome.PASSED
    handler = partial(Quiet, directory=Path.home() / ".m2/repository")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"<id>own</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:{server.server_port}</url>"
        write(folder, {"settings.xml": f"<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"})
        yield folder / "settings.xml"
        server.shutdown()
