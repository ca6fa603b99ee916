"""Whole runs in real containers, on a host where no JDK and no Maven can be found."""

import json
import os
import subprocess
import sys
import time

import pytest

from compileloop_lsp.engine.settings import user_file
from tests.builds.test_observed import FILES, READS_FILES, expected_in
from tests.cli.test_commands import COMMAND, run_json
from tests.containers.conftest import BARE_IMAGE, IMAGE, containers
from tests.containers.hosts import ADDRESS, two_hosts
from tests.support.maven import CALC, CALC_TEST, MAIN, TEST, WRONG_SUM, contents, project, write
from tests.support.python import report_of

pytestmark = [pytest.mark.containers, pytest.mark.usefixtures("engine")]
# Passes only in the container, and only if the copy's Git works there.
INSIDE_TEST = CALC_TEST.replace(
    "class CalcTest {",
    """class CalcTest {
    @Test
    void runsInTheContainer() throws Exception {
        assertEquals("/home/compileloop", System.getProperty("user.home"));
        assertEquals(0, new ProcessBuilder("git", "cat-file", "-e", "HEAD:pom.xml").start().waitFor());
    }
""",
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, maven_settings):
    """A project whose dependencies one run with the network has fetched. All later runs go without."""
    folder = tmp_path_factory.mktemp("shop")
    root = project(folder / "sp ace é", test=INSIDE_TEST)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)
    write(folder, {"bin/java": "", "bin/mvn": ""})
    with pytest.MonkeyPatch.context() as patch:
        for name in ("java", "mvn"):
            (folder / "bin" / name).chmod(0o755)  # found first, and cannot be run
        patch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("JAVA_HOME", str(folder))
        patch.setenv("COMPILELOOP_HOME", str(folder / "ho me"))
        settings = f"image = '{IMAGE}'\ncontainer-maven-settings = '{maven_settings}'\n"
        write(user_file().parent, {user_file().name: settings})

        status, offline = run_json("test", root, "--executor=podman", "--no-network")
        assert (status, offline["problems"][0]["category"]) == (1, "dependency"), offline
        assert "Run it once with the network" in offline["problems"][0]["message"]
        status, online = run_json("test", root, "--executor=podman")
        assert (status, online["tests"]["passed"]) == (0, 3), online
        yield root


@pytest.mark.parametrize(
    ("name", "broken", "proposer", "place"),
    [
        ("docker", CALC.replace("a * 2", "a * 2L"), "rule", (MAIN, 9)),
        ("podman", WRONG_SUM, "search", (TEST, 16)),
    ],
    ids=["docker", "podman"],
)
def test_a_repair_is_verified(shop, name, broken, proposer, place):
    before = contents(write(shop, {MAIN: broken}))
    status, report = run_json("repair", shop, "--executor", name, "--no-network", "--memory=1g")
    assert (status, report["status"]) == (0, "VERIFIED_CANDIDATE"), report
    assert "3 tests" in report["message"]
    assert [step["proposer"] for step in report["steps"]] == [proposer]
    assert [(problem["file"], problem["line"]) for problem in report["problems"]] == [place]
    with open(f"{report['run_dir']}/baseline.log", encoding="utf-8") as log:
        assert f"{shop}/src/" in log.read()
    assert contents(shop) == before
    assert containers() == []


def test_a_build_that_runs_out_of_memory_says_so(shop):
    status, report = run_json(
        "test", write(shop, {MAIN: CALC}), "--executor=docker", "--no-network", "--memory=64m"
    )
    assert (status, report["outcome"]) == (3, "NOT_STARTED"), report
    assert "ran out of memory" in report["message"]


def test_the_container_of_a_killed_command_removes_itself(shop):
    write(shop, {MAIN: CALC.replace("return a + b;", "while (true) Thread.onSpinWait();")})
    command = [*COMMAND, "test", shop, "--executor=docker", "--no-network"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert any(b"running tests" in line for line in process.stderr)
        assert len(containers()) == 1
        process.kill()
    wait_for(lambda: not containers())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


# The command line, with less patience for a silent link.
IMPATIENT = """
from compileloop_lsp.system import holder
holder.SILENT_SECONDS = holder.ABANDONED_SECONDS = 8
from compileloop_lsp.cli.main import main
main()
"""


@pytest.fixture
def hosts(monkeypatch):
    with two_hosts() as hosts:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://{ADDRESS}:2375")
        serving = hosts.on(
            hosts.builder, "podman", "system", "service", "--time=0", os.environ["DOCKER_HOST"]
        )
        asking = hosts.on(hosts.laptop, "docker", "version")
        with subprocess.Popen(serving) as service:
            try:
                wait_for(lambda: subprocess.run(asking, capture_output=True).returncode == 0)
                yield hosts
            finally:
                service.terminate()


def test_a_link_that_is_cut_during_a_build_blames_no_test_and_leaves_nothing(shop, hosts):
    options = ("--executor=docker", "--no-network")
    command = hosts.on(hosts.laptop, sys.executable, "-c", IMPATIENT, "test", shop, *options)
    write(shop, {MAIN: CALC.replace("return a + b;", "while (true) Thread.onSpinWait();")})
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("running tests" in line for line in process.stderr)
        hosts.set_link("down")
        said = "".join(process.communicate())
    assert (process.returncode, "connection to Docker's engine was lost" in said) == (3, True), said
    wait_for(lambda: not containers())

    hosts.set_link("up")
    write(shop, {MAIN: CALC})
    again = subprocess.run(
        hosts.on(hosts.laptop, *COMMAND, "test", shop, "--json", *options), capture_output=True
    )
    assert json.loads(again.stdout)["tests"]["passed"] == 3, again


def test_doctor_examines_the_engine_and_the_image(shop):
    def findings(*arguments):
        status, report = run_json("doctor", shop, "--executor=docker", *arguments, OLLAMA_HOST="127.0.0.1:9")
        return status, {check["name"]: f"{check['detail']} {check['remedy']}" for check in report["checks"]}

    status, found = findings()
    assert (status, "of the image" in found["JDK"], "/opt/maven" in found["Maven"]) == (0, True, True), found
    status, found = findings("--image", BARE_IMAGE)
    assert (status, "has no JDK" in found["JDK"], "has no mvn" in found["Maven"]) == (3, True, True), found
    status, found = findings("--image", "localhost/absent")
    assert (status, "docker pull localhost/absent" in found["Container engine"]) == (3, True), found


async def test_what_the_build_did_in_there_is_observed(shop, tmp_path):
    excludes = "<excludes><exclude>**/LeftOut.java</exclude></excludes>"
    root = project(tmp_path / "demo", CALC, READS_FILES, FILES, compiler=excludes)
    report = await report_of(root, executor="podman")
    assert report.observed == expected_in(tmp_path), report.log
