"""The reference of flags, from the table that declares them.

python -m tests.cli.flag_table    rewrites docs/reference/flags.md
"""

from pathlib import Path

from compileloop_lsp.cli.options import _FLAGS

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "flags.md"
_HEAD = """# Flags

Listed by `python -m tests.cli.flag_table`. Most flags stand for a [setting](settings.md) of the same name.
For `--json` and
`--format`, see [Command line](command-line.md).
"""


def page() -> str:
    text = _HEAD
    for panel, flags in _FLAGS.items():
        text += f"\n## {panel}\n\n| Flag | Commands | Meaning |\n|---|---|---|\n"
        for _, usage, commands, meaning in flags.values():
            flag = usage.replace("|", "\\|")
            text += f"| `{flag}` | {', '.join(commands.split())} | {meaning} |\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
