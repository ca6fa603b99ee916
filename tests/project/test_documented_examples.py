import re
from pathlib import Path

import pytest

from compileloop_lsp.project.settings import PROJECT_FILE, Settings, load_settings

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("code", blocks("library.md", "python"), ids=["repair", "own proposer"])
def test_the_library_examples_hold(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert " in code
    exec(code, {})


def test_the_settings_example_is_valid_and_every_setting_is_listed(tmp_path):
    (example,) = blocks("configuration.md", "toml")
    (tmp_path / PROJECT_FILE).write_text(example)
    assert load_settings(tmp_path, {}).timeout == 900
    assert [
        name
        for name in Settings.model_fields
        if f"`{name.replace('_', '-')}`" not in page("configuration.md")
    ] == []
