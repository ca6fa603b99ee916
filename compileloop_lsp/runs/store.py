"""Where runs are kept, and reading them back."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from compileloop_lsp.core.errors import RecordError
from compileloop_lsp.core.wording import mention
from compileloop_lsp.runs.records import (
    SCHEMA,
    CheckResult,
    MigrateResult,
    RepairResult,
    Result,
    SolveResult,
    VerifyResult,
)
from compileloop_lsp.system.folders import make_private, project_key, state_folder
from compileloop_lsp.system.pruning import DAY, remove

REPORT_JSON = "report.json"
REPORT_TEXT = "report.md"
_AS_WE_NAME_IT = re.compile(r"\d{8}-\d{6}-\d{3}-[0-9a-f]{4}")
_KINDS: dict[str, type[Result]] = {
    "test": CheckResult,
    "repair": RepairResult,
    "migrate": MigrateResult,
    "solve": SolveResult,
    "verify": VerifyResult,
}


def new_run_folder(root: Path, started: datetime) -> Path:
    name = f"{started.astimezone(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + f"-{secrets.token_hex(2)}"
    return make_private(make_private(state_folder() / "runs") / project_key(root) / name)


def read_run(folder: Path) -> Result:
    file = folder if folder.name == REPORT_JSON else folder / REPORT_JSON
    try:
        data = json.loads(file.read_bytes())
        if data["schema"] > SCHEMA:
            raise RecordError(f"{file} was written by a newer CompileLoop.", remedy="Upgrade to read it.")
        return _KINDS[data["kind"]].model_validate(data)
    except OSError as error:
        raise RecordError(
            f"Cannot read {file}: {error.strerror}.", remedy=mention("runs", "{} lists the stored runs.")
        ) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RecordError(
            f"{file} is damaged. The logs and patches beside it may still be readable."
        ) from error


def stored_runs(root: Path | None = None) -> Iterator[Result]:
    """The readable runs of one project or of all, newest first."""
    for folder in sorted(_run_folders(root), key=lambda folder: folder.name, reverse=True):
        with suppress(RecordError):
            yield read_run(folder).model_copy(update={"run_dir": str(folder)})


def remove_runs(root: Path | None, *, older_than_days: float) -> int:
    """Of one project or of all, damaged ones too. Returns how many were removed."""
    removed, now = 0, datetime.now(UTC)
    # One of another name was renamed by the user, to keep it.
    for folder in (folder for folder in _run_folders(root) if _AS_WE_NAME_IT.fullmatch(folder.name)):
        with suppress(OSError, ValueError):
            started = datetime.strptime(folder.name[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
            if (now - started).total_seconds() >= older_than_days * DAY:
                remove(folder)
                removed += 1
    return removed


def _run_folders(root: Path | None) -> list[Path]:
    return list((state_folder() / "runs").glob(f"{project_key(root) if root else '*'}/*/"))
