"""The extension's settings say what the server does. This needs no editor, so it runs with all other tests."""

import json
import re

from pydantic.alias_generators import to_snake

from compileloop_lsp.engine.settings import _OPEN_TO_PROJECTS, Settings
from tests.editors.tools import REPOSITORY

MANIFEST = json.loads((REPOSITORY / "editors/vscode/package.json").read_text(encoding="utf-8"))
SETTINGS = {
    to_snake(key.removeprefix("compileloop.")): setting
    for group in MANIFEST["contributes"]["configuration"]
    for key, setting in group["properties"].items()
    if key not in ("compileloop.showTests", "compileloop.showCoverage")  # the server never sees them
}


def test_the_defaults_shown_are_the_servers():
    defaults = Settings().model_dump(mode="json") | {
        "server_path": None,
        "python_path": None,
    }
    shown = {
        name: None if setting["default"] == "" else setting["default"] for name, setting in SETTINGS.items()
    }
    assert shown == {name: defaults[name] for name in SETTINGS}


def test_a_workspace_can_set_no_more_than_a_project_file():
    assert {name for name, setting in SETTINGS.items() if setting["scope"] != "machine"} <= _OPEN_TO_PROJECTS
    assert "api_key" not in SETTINGS


def test_the_pictures_and_commands_that_the_walkthrough_and_the_readme_name_exist():
    folder, contributed = REPOSITORY / "editors/vscode", MANIFEST["contributes"]
    steps = contributed["walkthroughs"][0]["steps"]
    files = [MANIFEST["icon"], *(step["media"].get("image") or step["media"]["markdown"] for step in steps)]
    files += re.findall(r"\]\((media/.*?)\)", (folder / "README.md").read_text(encoding="utf-8"))
    assert [name for name in files if not (folder / name).is_file()] == []
    named = set(re.findall(r"[cC]ommand:(compileloop\.\w+)", json.dumps(contributed)))
    assert named <= {command["command"] for command in contributed["commands"]}
