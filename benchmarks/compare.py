"""Runs today's benchmarks on the product of two commits, in turns, and prints their tables side by side.

python -m benchmarks.compare OLD NEW "speed --rounds 3" "saves wait" [--rounds N]

`.` stands for the working tree. A benchmark that uses the product's internals may not run on a distant commit.
"""

import argparse
import io
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
PRODUCT = "compileloop_lsp"
_NUMBER = re.compile(r"(\d[\d,]*(?:\.\d+)?) ?(.*)")


def check_out(commit: str, folder: Path) -> Path:
    """Its product beside today's benchmarks, so that both commits are measured by one method."""
    for name in ("benchmarks", "tests", "examples"):
        shutil.copytree(REPOSITORY / name, folder / name)
    if commit == ".":
        shutil.copytree(REPOSITORY / PRODUCT, folder / PRODUCT)
    else:
        archive = subprocess.check_output(["git", "archive", commit, PRODUCT], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(folder, filter="data")
    return folder


def run(benchmark: str, checkout: Path) -> str:
    name, *arguments = shlex.split(benchmark)
    # With -P, only PYTHONPATH decides which product is imported, and paths in the arguments keep their meaning.
    command = [sys.executable, "-P", "-m", f"benchmarks.{name}", *arguments]
    environment = os.environ | {"PYTHONPATH": str(checkout), "COMPILELOOP_HOME": str(checkout / "home")}
    return subprocess.check_output(command, env=environment, encoding="utf-8")


def figures_in(output: str) -> dict[tuple[str, str], float]:
    """The cells of its Markdown tables that start with a number, by row and by column with unit."""
    found, columns = {}, []
    for line in output.splitlines():
        row, *cells = [cell.strip() for cell in line.strip("|").split("|")]
        if not line.startswith("|"):
            columns = []
        elif not columns:
            columns = cells
        for column, cell in zip(columns, cells, strict=False):
            if number := _NUMBER.fullmatch(cell):
                found[row, f"{column} {number[2]}".strip()] = float(number[1].replace(",", ""))
    return found


def comparison(old: list[str], new: list[str], names: tuple[str, str]) -> str:
    """Of the medians over several outputs for each commit."""
    values = defaultdict(lambda: ([], []))
    for side, outputs in enumerate((old, new)):
        for output in outputs:
            for key, value in figures_in(output).items():
                values[key][side].append(value)
    lines = [f"| Measure | Figure | {names[0]} | {names[1]} | Ratio |", "|---|---|---|---|---|"]
    for (row, column), sides in values.items():
        before, after = (statistics.median(side) if side else None for side in sides)
        shown = ["none" if value is None else f"{value:g}" for value in (before, after)]
        ratio = f"{after / before:.2f}" if before and after is not None else ""
        lines.append(f"| {row} | {column} | {shown[0]} | {shown[1]} | {ratio} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("benchmarks", nargs="+", help="each with its arguments, in quotes")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        old = check_out(options.old, Path(scratch, "old"))
        new = check_out(options.new, Path(scratch, "new"))
        for benchmark in options.benchmarks:
            before, after = [], []
            for _ in range(options.rounds):
                before.append(run(benchmark, old))
                after.append(run(benchmark, new))
            print(f"## {benchmark}\n\n{comparison(before, after, (options.old, options.new))}\n", flush=True)


if __name__ == "__main__":
    main()
