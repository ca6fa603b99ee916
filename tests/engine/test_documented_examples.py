import re
from pathlib import Path

import pytest

from compileloop_lsp import ScriptedProvider, solve
from compileloop_lsp.engine.settings import PROJECT_FILE, Settings, load_settings
from tests.cli import flag_table

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / "reference" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("code", blocks("library.md", "python"), ids=["repair", "own proposer"])
def test_the_library_examples_hold(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert " in code
    released = [file.read_text(encoding="utf-8") for file in ROOT.glob("tests/compatibility/programs/*")]
    if code not in released:  # those have a test of their own
        exec(code, {})


@pytest.mark.slow
def test_the_challenge_examples_are_solved_by_right_replies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slug.toml").write_text(*blocks("solve.md", "toml"))
    slugify = "def slugify(title):\n    return '-'.join(title.lower().split())\n"
    assert solve("slug.toml", provider=ScriptedProvider([slugify])).verified
    (code,) = blocks("solve.md", "python")
    names = {"scripted": ScriptedProvider(["def double(x):\n    return 2 * x\n"])}
    exec(re.sub('model=".*?"', "provider=scripted", code), names)
    assert names["result"].verified


def test_the_settings_example_is_valid_and_every_setting_is_listed(tmp_path):
    (example,) = blocks("settings.md", "toml")
    (tmp_path / PROJECT_FILE).write_text(example)
    assert load_settings(tmp_path, {}).timeout == 900
    assert [
        name for name in Settings.model_fields if f"`{name.replace('_', '-')}`" not in page("settings.md")
    ] == []


def test_the_page_of_flags_is_current():
    assert page("flags.md") == flag_table.page(), "run python -m tests.cli.flag_table"


@pytest.mark.parametrize(
    "file",
    [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*/*.md"))],
    ids=lambda file: file.relative_to(ROOT).as_posix(),
)
def test_links_lead_to_pages_and_headings(file):
    prose = re.sub(r"```.*?```|`.*?`", "", file.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = file.parent / path if path else file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
