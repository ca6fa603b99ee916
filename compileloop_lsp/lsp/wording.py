"""Messages in an editor name its settings and actions."""

import json
from collections.abc import Mapping
from typing import ClassVar

from pydantic.alias_generators import to_camel

from compileloop_lsp.core.wording import Action, Wording

ACCEPT, UNDO = "Accept CompileLoop repair", "Undo CompileLoop repair"
MAY_EDIT_TESTS = "Repair with CompileLoop (may edit tests)"
SHOW_GUESS = "Show CompileLoop's guess"
INTENDED = "My change is intended"
_NOT_BY_A_SETTING = {
    "allow_test_changes": f'"{MAY_EDIT_TESTS}"',
    "allow_build_changes": 'The quick fix "Add dependency"',
    "guess": f'The quick fix "{SHOW_GUESS}"',
    "update_expectations": f'the quick fix "{INTENDED}"',
    "api_key": "your editor's settings",
}


class EditorWording(Wording):
    actions: ClassVar[Mapping[Action, str]] = {
        "repair": '"Repair with CompileLoop"',
        "another": "Try another",
        "doctor": '"Check the Set-up"',
    }

    def name(self, setting: str) -> str:
        return to_camel(setting)

    def option(self, setting: str, value: str | bool | None) -> str:
        assigned = "" if value is None else f" = {json.dumps(value)}"
        return _NOT_BY_A_SETTING.get(setting) or f"`compileloop.{self.name(setting)}{assigned}`"
