"""A migration's plan, as it is stored. A release's plans must open in every later one."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.core.stages import Cost, StageStatus
from compileloop_lsp.runs.records import StepRecord, Text
from compileloop_lsp.system.folders import make_private, project_key, state_folder, write_atomically

VERSION = 1
PLAN_FILE = "plan.json"


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Stage(_Stored):
    name: Text
    aim: Text  # what it is to do, in a sentence
    data: dict[str, JsonValue] = {}  # the migration's own
    status: StageStatus = StageStatus.PENDING
    summary: Text = ""  # what came of it
    patch: str | None = None  # the name of a file beside the plan. It applies after the earlier stages
    result: str | None = None  # the id of the text with that patch
    steps: list[StepRecord] = []
    notes: list[Text] = []
    by_hand: list[Text] = []


class Plan(_Stored):
    version: int = VERSION
    stages: list[Stage]
    notes: list[Text] = []  # what the user should know before anything runs
    data: dict[str, JsonValue] = {}  # the migration's own
    # The pipeline fills in the rest.
    target: str = ""
    source: str = ""  # the id of the project's text
    conditions: str = ""  # a digest of the settings that its verdicts hold for
    cost: Cost = Cost()  # of all runs


class PlanStore:
    """One plan for each project and target, with the patches of its stages."""

    def __init__(self, root: Path, target: str) -> None:
        self.folder = state_folder() / "migrations" / project_key(root) / target
        self.file = self.folder / PLAN_FILE

    def load(self) -> Plan | None:
        """Raises ValueError if it is damaged."""
        try:
            stored = json.loads(self.file.read_bytes())
            if stored["version"] > VERSION:
                raise InfrastructureError(
                    f"{self.file} was written by a newer CompileLoop.",
                    remedy="Upgrade to go on with it, or begin again with $setting.",
                    setting="restart",
                )
            return Plan.model_validate(stored)
        except FileNotFoundError:
            return None
        except (OSError, KeyError, TypeError, RecursionError) as error:
            raise ValueError(error) from error

    def save(self, plan: Plan) -> None:
        self._write(PLAN_FILE, plan.model_dump_json(indent=2).encode() + b"\n")

    def add_patch(self, number: int, diff: bytes) -> str:
        """Named by its content, so that neither a killed run nor a second one can spoil a stored plan."""
        name = f"{number:02}-{digest_of(diff)[:12]}.patch"
        self._write(name, diff)
        return name

    def read_patch(self, name: str) -> bytes:
        """Raises OSError."""
        return (self.folder / Path(name).name).read_bytes()

    def _write(self, name: str, data: bytes) -> None:
        make_private(state_folder() / "migrations")
        write_atomically(make_private(self.folder) / name, data)
