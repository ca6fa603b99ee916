"""Read saved logs of failed Maven builds as the product reads a console, and count the categories of problems.

python -m benchmarks.console_logs FOLDER [--expected categories.json]
"""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.builds.maven.events import Events
from compileloop_lsp.builds.maven.reading import MavenRun, read_report
from compileloop_lsp.builds.output import Output
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot


def read_log(log: bytes, folder: Path, status: int = 1, sources: dict[str, str] | None = None) -> Report:
    """Without `sources`, an empty file stands in for each one that the log names."""
    output = Output()
    output.add(log)
    text = output.text()
    if sources is None:
        named = re.findall(r"^\[\w+\] /(\S+\.java):\[", text, re.MULTILINE)
        sources = dict.fromkeys(named, "")
        text = re.sub(r"^(\[\w+\] )/(?=\S+\.java:\[)", r"\1", text, flags=re.MULTILINE)
    snapshot = Snapshot.of({"pom.xml": "<project/>", **sources})
    return read_report(
        MavenRun(Events(Journal(folder)), folder, output=text, status=status),
        Places(snapshot, folder, folder),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--expected", type=Path, help="JSON: the category of each log, by its name less .log")
    arguments = parser.parse_args()
    expected = json.loads(arguments.expected.read_bytes()) if arguments.expected else {}
    counts, slowest = Counter(), 0.0
    with tempfile.TemporaryDirectory() as empty:
        for log in sorted(arguments.folder.glob("*.log")):
            started = time.process_time()
            try:
                found = {error.category.value for error in read_log(log.read_bytes(), Path(empty)).errors}
            except InfrastructureError:
                found = {"nothing"}
            slowest = max(slowest, time.process_time() - started)
            wanted = expected.get(log.stem)
            counts[wanted, "+".join(sorted(found))] += 1
            if wanted and wanted not in found:
                print(f"{log.name}: expected {wanted}, found {', '.join(found)}")
    for (wanted, found), count in sorted(counts.items(), key=str):
        print(f"{count:5}  expected {wanted}, found {found}")
    print(f"{counts.total()} logs; the slowest took {slowest:.1f} s")


if __name__ == "__main__":
    main()
