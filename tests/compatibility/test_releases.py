"""What users wrote against a release, or stored with it, keeps working. Never edit a release's folder."""

import json
import shutil
import tomllib
from pathlib import Path, PurePosixPath

import pytest

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Format
from compileloop_lsp.engine.gaps.dismissals import dismissed_in
from compileloop_lsp.engine.settings import PROJECT_FILE, load_settings
from compileloop_lsp.engine.trust import is_trusted
from compileloop_lsp.runs.store import read_run, stored_runs
from tests.compatibility.surface import surface
from tests.gaps.test_suspects import python, suspects

RELEASES = sorted(Path(__file__).parent.glob("version-*"))
# They were in a release, but in none of its docs. CHANGELOG.md says what took their place.
NEVER_DOCUMENTED = {f"library Candidate.{name}" for name in ("doubt", "is_final", "is_skeleton")}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def home(request, tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))
    return shutil.copytree(request.param, tmp_path / "home")


def holds(now, stored):
    """Later versions may add fields."""
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(
    "names", sorted(Path(__file__).parent.glob("*/surface.txt")), ids=lambda f: f.parent.name
)
def test_public_names_remain(names):
    assert set(names.read_text(encoding="utf-8").splitlines()) - surface() <= NEVER_DOCUMENTED


def test_records_open_whole(home, capsys):
    assert sorted(run.kind for run in stored_runs()) == ["repair", "solve", "test"]
    for file in home.glob("state/runs/*/*/report.json"):
        run = read_run(file.parent)
        assert holds(run.model_dump(mode="json"), json.loads(file.read_bytes()))
        show.result(run, Format.TEXT)
        assert run.message.split()[0] in capsys.readouterr().out


def test_settings_keep_their_values(home):
    files = home / "config/config.toml", home / "project" / PROJECT_FILE
    written = {name: value for file in files for name, value in tomllib.loads(file.read_text()).items()}
    del written["version"]
    loaded = load_settings(home / "project", {}).model_dump(mode="json")
    assert {name: loaded[name.replace("-", "_")] for name in written} == written


@pytest.mark.parametrize(
    "added", sorted(Path(__file__).parent.glob("names-*")), ids=lambda folder: folder.name
)
def test_fields_that_were_added_to_a_format_remain(added, tmp_path, monkeypatch):
    assert holds(read_run(added).model_dump(mode="json"), json.loads((added / "report.json").read_bytes()))
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path))
    shutil.copytree(added, tmp_path / "config")
    written = tomllib.loads((added / "config.toml").read_text())
    del written["version"]
    loaded = load_settings(None, {}).model_dump(mode="json")
    assert {name: loaded[name.replace("-", "_")] for name in written} == written


def test_trusted_folders_stay_trusted(home):
    (trusted,) = (
        folder
        for folder in map(Path, json.loads((home / "state/trust.json").read_bytes())["folders"])
        if folder.is_absolute()
    )
    assert is_trusted(trusted / "module")
    assert not is_trusted(trusted.parent)


def test_a_dismissed_gap_stays_dismissed(tmp_path, monkeypatch):
    """The file holds ids, so the way in which they are made is a part of its format."""
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path))
    shutil.copytree(Path(__file__).parent / "dismissals-1", tmp_path / "state")
    dismissed = dismissed_in(PurePosixPath("/home/ann/shop"))
    gaps = (each.gap for each in suspects(python("if a >= 50:\n    return 0\nreturn a + b")))
    assert {gap.line for gap in gaps if gap.id in dismissed} == {1}
