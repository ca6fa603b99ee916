"""What the defect benchmarks share: their options, one repair from end to end, and their reports."""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from compileloop_lsp import RepairResult, repair_async
from compileloop_lsp.core.snapshot import Snapshot


@dataclass(frozen=True)
class Row:
    """The fate of one defect."""

    name: str
    kind: str
    result: str
    seconds: float
    stop_reason: str
    detail: str = ""


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--output", type=Path, help="write the results to this name plus .md and .json")
    for flag in ("provider", "model", "ollama-url", "openai-base-url", "api-key-env", "reply-format"):
        parser.add_argument(f"--{flag}", help="as for `compileloop repair`")
    parser.add_argument("--no-builtin", action="store_true", help="as for `compileloop repair`")
    parser.add_argument("--timeout", type=float, help="as for `compileloop repair`")
    parser.add_argument("--maven-arg", action="append", dest="maven_args", help="as for `compileloop repair`")
    return parser


def repair_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = (
        "provider",
        "model",
        "ollama_url",
        "openai_base_url",
        "api_key_env",
        "reply_format",
        "timeout",
        "maven_args",
    )
    options = {name: value for name in names if (value := getattr(arguments, name))}
    return {**options, "builtin": False} if arguments.no_builtin else options


async def repair_copy(snapshot: Snapshot, options: Mapping[str, Any]) -> RepairResult:
    """Repair a fresh folder without history, so that the product cannot look the answer up."""
    depth = max(path.count("../") for path in snapshot.files)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, *["project"] * (depth + 1))
        for path, file in snapshot.files.items():
            (root / path).resolve().parent.mkdir(parents=True, exist_ok=True)
            (root / path).resolve().write_bytes(file.read())
            if file.executable:
                (root / path).resolve().chmod(0o755)
        return await repair_async(root, **options)


def markdown(title: str, rows: Sequence[Row], results: Sequence[str]) -> str:
    def line(*cells: object) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |\n"

    def totals(name: str, group: Sequence[Row]) -> str:
        counts = Counter(row.result for row in group)
        median = statistics.median(row.seconds for row in group)
        return line(name, len(group), *(counts[result] for result in results), f"{median:.1f}")

    text = (
        f"# {title}\n\n" + line("Kind", "Defects", *results, "Median s") + line(*["---"] * (len(results) + 3))
    )
    for kind in sorted({row.kind for row in rows}):
        text += totals(kind, [row for row in rows if row.kind == kind])
    text += (
        totals("**all**", rows)
        + "\n"
        + line("Defect", "Result", "Stop reason", "Seconds", "Detail")
        + line(*["---"] * 5)
    )
    return text + "".join(
        line(row.name, row.result, row.stop_reason, f"{row.seconds:.1f}", row.detail) for row in rows
    )


def publish(title: str, rows: Sequence[Row], results: Sequence[str], output: Path | None) -> None:
    text = markdown(title, rows, results)
    print(text)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{output}.md").write_text(text, encoding="utf-8")
        record = {
            "title": title,
            "totals": Counter(row.result for row in rows),
            "defects": [*map(asdict, rows)],
        }
        Path(f"{output}.json").write_text(json.dumps(record, indent=2), encoding="utf-8")
