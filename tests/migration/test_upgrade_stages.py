"""The stages of an upgrade, with the real loop, judge and pom writer, on builds that are made up."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from compileloop_lsp.builds.gradle.dependencies import Scripts
from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.confidence import SKELETON
from compileloop_lsp.core.layout import Dependency
from compileloop_lsp.core.outcome import RepairStatus
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Observed, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.migration.java.proposers import Prescriptions
from compileloop_lsp.migration.java.upgrade import JavaUpgrade, Side
from compileloop_lsp.migration.pipeline import Meter, Pipeline
from compileloop_lsp.migration.plan import PlanStore
from compileloop_lsp.system.jdk import Jdk
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.policy import Policy
from tests.support.reports import JAVA_READER, LAYOUT, report_of, results

MAIN, OTHER, TEST = "src/main/java/A.java", "src/main/java/B.java", "src/test/java/T.java"
POM = """\
<project>
  <artifactId>m</artifactId>
  <properties>
    <maven.compiler.release>8</maven.compiler.release>
  </properties>
  <dependencies>
{}
  </dependencies>
</project>
"""
LIBRARY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
SOURCES = {
    MAIN: "class A { int one() { return 1; } }\n",
    OTHER: "class B {}\n",
    TEST: "class T { @Test void adds() { assertEquals(1, new A().one()); } }\n",
}
CLOSED = 'Unable to make it accessible: module java.base does not "opens java.lang" to unnamed module'
CGLIB = f"{CLOSED}\n at org.mockito.cglib.core.ReflectUtils"
POMS = Poms(is_offline=False)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))


def project(*libraries, **files):
    pom = POM.format("\n".join(LIBRARY.format(*library.split(":")) for library in libraries))
    return Snapshot.of({"pom.xml": pom, **SOURCES, **files})


def passing(snapshot):
    pom = snapshot.text("pom.xml")
    libraries = re.findall(r"<groupId>(.*?)</groupId>\s*<artifactId>(.*?)</\w+>\s*<version>(.*?)<", pom)
    (module,) = LAYOUT.modules
    module = replace(
        module,
        build_file="pom.xml",
        address="g:m:1",
        dependencies=tuple(Dependency(*each, "compile", "") for each in libraries),
    )
    sources = [path for path in snapshot.files if path.endswith(".java")]
    release = int(re.findall(r"<(?:maven.compiler.release|target)>(\d+)", pom)[-1])
    observed = Observed(frozenset(sources), releases=dict.fromkeys(sources, release))
    report = report_of(snapshot, results(adds="passed"), observed=observed)
    return replace(report, layout=replace(LAYOUT, modules=(module,)))


def failing(message, unless, *, in_test=False):
    """A JDK on which the build fails, until some file has these words."""

    def build(snapshot):
        report = passing(snapshot)
        if any(unless in snapshot.text(path) for path in snapshot.files):
            return report
        if in_test:
            failed = report_of(snapshot, results(adds="failed"), observed=report.observed)
            failed = replace(failed, problems=(replace(failed.problems[0], message=message),))
        else:
            failed = report_of(snapshot, problems=[Problem(Category.COMPILE, message, MAIN, module="m")])
        return replace(failed, layout=report.layout)

    return build


@dataclass
class Writer:
    texts: dict
    options: dict = field(default_factory=dict)
    name: str = "model"

    async def propose(self, task):
        yield Candidate(
            Patch.from_texts(task.snapshot, self.texts), "Mend it.", is_formatted=True, **self.options
        )


@dataclass
class Shop:
    result_of: object = passing
    writer: Writer | None = None
    reports: dict = field(default_factory=dict)
    with_dependencies = POMS.with_dependencies

    @property
    def has_writer(self):
        return bool(self.writer)

    async def check(self, snapshot, tests=None, progress=None):
        return self.reports.setdefault(snapshot.id, self.result_of(snapshot))

    build = check

    def judge(self, baseline):
        return Judge(baseline, self, JAVA_READER)

    async def pursue(self, goal, start, proposers=(), *, rules=False, writer=False, change=None):
        sources = [*map(ProposerBudget, [*proposers, *([self.writer] if writer and self.writer else [])])]
        loop = Loop(
            goal, self, None, sources, lambda event: None, reader=JAVA_READER, edits=self, change=change
        )
        return await loop.run(start)


async def upgrade(source, new=None, old=None, release=17):
    """The conclusion, and the status of each stage that was needed."""
    sides = Side(Jdk(Path("/8"), "1.8.0"), old or Shop()), Side(Jdk(Path("/17"), "17.0.1"), new or Shop())
    policy = Policy(True, allow_build_changes=True)
    migration = JavaUpgrade(source, *sides, Prescriptions(POMS, release, 17), policy, "test", ())

    async def read():
        return source

    pipeline = Pipeline(migration, source, read, PlanStore(Path("/m"), "java17"), Meter(), lambda event: None)
    conclusion = await pipeline.run()
    stages = {stage.name: stage.status.word for stage in pipeline.plan.stages[1:]}
    return conclusion, {name: word for name, word in stages.items() if word not in ("not needed", "pending")}


def pom_of(conclusion):
    return conclusion.repair.solution.patch.change("pom.xml").after


async def test_only_what_must_be_raised_is_raised_and_in_one_build():
    new = Shop()
    workflow = {".github/workflows/ci.yml": "java-version: 8\n", "Dockerfile": "FROM temurin:17\n"}
    source = project("org.projectlombok:lombok:1.16.20", "net.bytebuddy:byte-buddy:1.7.0", **workflow)

    done, stages = await upgrade(source, new)

    assert (done.repair.status, stages) == (RepairStatus.VERIFIED_CANDIDATE, {"release": "verified"})
    assert pom_of(done) == source.text("pom.xml").replace(">8<", ">17<").replace("1.16.20", "1.18.22")
    assert "an older Lombok" in done.repair.solution.steps[0].summary and len(new.reports) == 1
    assert done.by_hand[-1] == "Name Java 17 in .github/workflows/ci.yml."


@pytest.mark.parametrize(
    ("library", "symptom", "cure", "stage"),
    [
        ("net.bytebuddy:byte-buddy:1.7.0", "Unknown Java version: 17", "1.10.22", "tools"),
        ("g:a:1", "java.lang.NoClassDefFoundError: javax/xml/bind/JAXB", "jakarta.xml.bind-api", "modules"),
        ("org.mockito:mockito-core:1.9.5", CGLIB, "2.28.2", "libraries"),
        ("org.mockito:mockito-all:1.9.5", CGLIB, "mockito-core", "libraries"),
        ("g:a:1", CLOSED, "--add-opens=java.base/java.lang=ALL-UNNAMED", "internals"),
        (
            "g:a:1",
            "cannot access a member of class java.time.Year (in module java.base)",
            "java.base/java.time=",
            "internals",
        ),
    ],
)
async def test_a_symptom_gets_its_cure(library, symptom, cure, stage):
    done, stages = await upgrade(project(library), Shop(failing(symptom, cure, in_test=True)))
    assert done.repair.status is RepairStatus.VERIFIED_CANDIDATE
    assert stages == {"release": "partial", stage: "verified"} and cure in pom_of(done)
    assert ("--add-opens" in done.repair.message) == ("--add-opens" in pom_of(done)) == (stage == "internals")


async def test_a_major_version_that_does_not_help_is_left_out():
    new = Shop(failing(CGLIB, "--add-opens", in_test=True))
    done, _ = await upgrade(project("org.mockito:mockito-core:1.9.5"), new)
    assert done.repair.status is RepairStatus.VERIFIED_CANDIDATE and "1.9.5" in pom_of(done)


async def test_a_library_whose_symptom_was_hidden_is_raised_before_the_jdk_is_opened():
    compiles, mocks = failing("cannot find symbol", "mended"), failing(CGLIB, "2.28.2", in_test=True)

    def build(snapshot):
        return report if (report := compiles(snapshot)).errors else mocks(snapshot)

    writer = Writer({OTHER: "class B {} // mended\n"})
    done, _ = await upgrade(project("org.mockito:mockito-core:1.9.5"), Shop(build, writer))
    assert done.repair.status is RepairStatus.VERIFIED_CANDIDATE and "--add-opens" not in pom_of(done)


async def test_a_run_with_a_model_goes_on_where_one_without_stopped():
    build = failing("cannot find symbol: class BASE64Encoder", "Base64")
    stopped, stages = await upgrade(project(), Shop(build))
    assert (stopped.repair.status, stages) == (
        RepairStatus.NOT_FIXED,
        {"release": "partial", "code": "failed"},
    )
    assert stopped.repair.solution.is_partial and "java.util.Base64" in stopped.by_hand[0]

    done, _ = await upgrade(
        project(), Shop(build, Writer({MAIN: f"import java.util.Base64;\n{SOURCES[MAIN]}"}))
    )
    assert done.repair.status is RepairStatus.VERIFIED_CANDIDATE
    assert sorted(done.repair.solution.patch.paths) == ["pom.xml", MAIN]


@pytest.mark.parametrize(
    "writer",
    [
        Writer({MAIN: "class A { int one() { return 1; } } // mended\n", OTHER: None}),
        Writer({TEST: "class T { @Test void adds() { new A().one(); } } // mended\n"}),
        Writer({MAIN: "class A { int one() { throw new Error(); } } // mended\n"}, {"confidence": SKELETON}),
        Writer({"pom.xml": POM.format("<!-- mended -->")}),
    ],
    ids=["deletes a source", "asks less", "skeleton", "rewrites the pom"],
)
async def test_a_build_that_passes_by_a_cheat_is_not_verified(writer):
    done, stages = await upgrade(project(), Shop(failing("cannot find symbol", "mended"), writer))
    assert (done.repair.status, stages["code"]) == (RepairStatus.NOT_FIXED, "failed")
    assert "mended" not in repr(done.repair.solution.patch.changes)


def observing(**facts):
    return lambda snapshot: replace(report := passing(snapshot), observed=replace(report.observed, **facts))


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (observing(releases={MAIN: 17, OTHER: 8}), "B.java is compiled for Java 8"),
        (observing(releases={}), "no class file"),
        (observing(compiled=frozenset({MAIN, TEST})), "B.java is no longer compiled"),
        (lambda snapshot: replace(passing(snapshot), tests=results(adds="skipped")), "T.adds"),
        (lambda snapshot: replace(passing(snapshot), tests={}), "T.adds"),
    ],
    ids=["old classes", "no classes", "source left out", "test skipped", "test not found"],
)
async def test_a_build_that_passes_with_less_on_the_new_jdk_is_not_verified(build, reason):
    done, _ = await upgrade(project(), Shop(build))
    assert done.repair.status is RepairStatus.NOT_FIXED and reason in done.repair.message
    assert not done.proven


async def test_a_release_that_comes_from_elsewhere_is_pinned_also_on_one_jdk():
    def build(snapshot):
        is_pinned = "<target>17" in snapshot.text("pom.xml")
        return (passing if is_pinned else observing(releases={MAIN: 8}))(snapshot)

    source, both = project(), Shop(build)
    source = source.with_texts({"pom.xml": source.text("pom.xml").replace(">8<", ">17<")})
    done, _ = await upgrade(source, both, both)
    assert done.repair.status is RepairStatus.VERIFIED_CANDIDATE and "<target>17" in pom_of(done)


async def test_a_project_that_is_there_already_needs_nothing():
    done, stages = await upgrade(project(), release=8)
    assert (done.repair.status, stages) == (RepairStatus.ALREADY_PASSING, {})


@pytest.mark.parametrize(
    ("old", "said"),
    [(failing("cannot find symbol", "never"), "from_jdk"), (observing(releases={MAIN: 21}), "newer than 17")],
)
async def test_nothing_is_tried_without_a_baseline_to_start_from(old, said):
    new = Shop()
    done, _ = await upgrade(project(), new, Shop(old))
    assert done.repair.status is RepairStatus.NOT_FIXED and said in done.repair.message
    assert not new.reports and not done.repair.solution


def test_a_wrapper_that_cannot_be_raised_is_left_to_the_user():
    settings = "distributionUrl=gradle-6.9-bin.zip\ndistributionSha256Sum=0a1b\n"
    source = Snapshot.of({"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": settings})
    prescriber = Prescriptions(Scripts(), 17, 17).prescriber(Report(source, Outcome.NOT_STARTED))

    assert not prescriber.foreseen()
    assert list(prescriber.left_to_the_user()) == [
        "Raise the Gradle wrapper from 6.9 to 7.3 yourself: its settings hold the checksum of the old version."
    ]
