"""The pipeline, with a migration whose stages each append a line."""

import asyncio
import json
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pytest

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Format
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.outcome import Note, Repair, RepairStatus, Staged
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import Cost, StageStatus
from compileloop_lsp.engine.api import open_migrator
from compileloop_lsp.migration.migration import Conclusion, StageResult
from compileloop_lsp.migration.pipeline import Meter, Pipeline
from compileloop_lsp.migration.plan import Plan, PlanStore, Stage
from compileloop_lsp.runs.records import MigrateResult
from compileloop_lsp.runs.store import read_run

NAMES = ["one", "two", "three"]
STORED = Path(__file__).parents[1] / "compatibility/plan-1"


@dataclass
class Appending:
    source: Snapshot = field(default_factory=lambda: Snapshot.of({"log.txt": "start\r\n"}))
    ends: dict = field(default_factory=dict)  # a status or an exception, by stage
    target: str = "java21"
    conditions: object = "JDK 21"
    ran: list = field(default_factory=list)
    events: list = field(default_factory=list)
    meter: Meter = field(default_factory=Meter)

    async def plan(self):
        return Plan(stages=[Stage(name=name, aim=f"Add {name}.") for name in NAMES], data={"names": NAMES})

    def start(self, plan):
        return self.source

    async def run(self, stage, text, plan):
        self.ran.append(stage.name)
        self.meter.add(Cost(builds=1))
        if isinstance(end := self.ends.get(stage.name, StageStatus.VERIFIED), BaseException):
            raise end
        patch = Patch.from_texts(text, {"log.txt": f"{text.text('log.txt')}{stage.name}\r\n"})
        return StageResult(end, f"Added {stage.name}.", patch, by_hand=[f"Check {stage.name}."])

    async def conclude(self, plan, text, stopped):
        done = Repair(RepairStatus.VERIFIED_CANDIDATE, " ".join(text.text("log.txt").split()))
        return Conclusion(stopped or done, proven=["It adds up."])

    def pipeline(self, now=None):
        async def read():
            return now or self.source

        store = PlanStore(Path("/shop"), self.target)
        return Pipeline(self, self.source, read, store, self.meter, self.events.append)

    async def migrate(self, **options):
        return (await self.pipeline().run(**options)).repair

    @property
    def notes(self):
        return " ".join(event.message for event in self.events if isinstance(event, Note))


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    "end", [StageStatus.FAILED, InfrastructureError("No disk."), asyncio.CancelledError()], ids=repr
)
async def test_a_run_goes_on_from_the_last_stage_that_was_done(end):
    first, second = Appending(ends={"one": StageStatus.PARTIAL, "two": end}), Appending()
    (ended,) = await asyncio.gather(first.migrate(), return_exceptions=True)
    assert first.ran == ["one", "two"]
    assert getattr(ended, "status", None) is not RepairStatus.VERIFIED_CANDIDATE
    assert (await second.migrate()).message == "start one two three"
    assert second.ran == ["two", "three"]
    assert [event.cost.builds for event in second.events if isinstance(event, Staged)] == [3, 4]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"source": Snapshot.of({"log.txt": "other\n"})}, "The project has changed"),
        ({"conditions": "JDK 25"}, "The JDK or a setting has changed"),
    ],
)
async def test_a_change_makes_it_begin_again(change, said):
    await Appending().migrate()
    again = Appending(**change)
    await again.migrate()
    assert again.ran == NAMES
    assert said in again.notes


async def test_a_change_during_the_run_is_not_verified():
    ended = await Appending().pipeline(now=Snapshot.of({"log.txt": "other\n"})).run()
    assert ended.repair.status is RepairStatus.NOT_FIXED
    assert "log.txt changed" in ended.repair.message


async def test_a_stage_whose_patch_was_altered_runs_again():
    await Appending().migrate()
    again = Appending()
    (file,) = again.pipeline().store.folder.glob("02-*.patch")
    file.write_bytes(file.read_bytes().replace(b"+two", b"+six"))
    assert (await again.migrate()).message == "start one two three"
    assert again.ran == ["two", "three"]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": "x"}'])
async def test_a_damaged_plan_is_made_anew(text):
    await Appending().migrate()
    again = Appending()
    again.pipeline().store.file.write_text(text)
    await again.migrate()
    assert again.ran == NAMES
    assert "damaged" in again.notes


async def test_a_newer_plan_is_replaced_only_on_request():
    await Appending().migrate()
    again = Appending()
    again.pipeline().store.file.write_text('{"version": 2}')
    with pytest.raises(InfrastructureError, match="newer CompileLoop"):
        await again.migrate()
    await again.migrate(restart=True)
    assert again.ran == NAMES


async def test_showing_the_plan_runs_and_stores_nothing():
    migration = Appending()
    pipeline = migration.pipeline()
    assert (await pipeline.show()).repair.status is RepairStatus.PLANNED
    assert not migration.ran
    assert not pipeline.store.file.exists()


async def test_a_plan_of_version_1_is_taken_up():
    migration = Appending()
    shutil.copytree(STORED, migration.pipeline().store.folder)
    assert (await migration.migrate()).message == "start one two three"
    assert migration.ran == ["three"]


async def test_the_result_has_the_stages_and_is_recorded(tmp_path, capsys):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/pom.xml").write_text("<project/>")

    async def choose(site):
        return Appending(ends={"two": StageStatus.FAILED})

    migrator = open_migrator(tmp_path / "shop", to="java21")
    migrator.choose = choose
    _, result = await migrator.migrate(lambda event: None)
    show.result(read_run(Path(result.run_dir)), Format.JSON)
    shown = json.loads(capsys.readouterr().out)
    assert (shown["kind"], shown["status"]) == ("migrate", "NOT_FIXED")
    assert [(stage["status"], stage["summary"]) for stage in shown["stages"]] == [
        ("VERIFIED", "Added one."),
        ("FAILED", "Added two."),
        ("PENDING", "Add three."),
    ]
    assert b"+one" in Path(shown["stages"][0]["patch_file"]).read_bytes()
    show.result(result, Format.TEXT)
    assert "Left to do by hand:\n  Check one." in capsys.readouterr().out


def test_a_port_is_not_shown_as_a_patch_for_the_java_project(capsys):
    fields = {"diff": "+def total():", "patch_file": "fix.patch", "message": "It is in shop-py."}
    show.result(
        MigrateResult(project="shop", started=datetime.now(UTC), output="shop-py", **fields), Format.TEXT
    )
    assert capsys.readouterr().out == "It is in shop-py.\n"
