"""Gives each case once to `compileloop repair`, with the flags that follow `--`.

python -m benchmarks.breakages.repair CASE... -- --provider openai --model NAME

Tests may change unless the case is a bug, and build files only for an upgrade. The patch goes to `ours.patch`,
to be read beside `author.patch`. A start of Maven that only describes the project is counted apart from the builds.
"""

import json
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.user import is_maven

LEAVE = {
    "bug": [],
    "half-finished": ["--allow-test-changes"],
    "upgrade": ["--allow-test-changes", "--allow-build-changes"],
}


def repair(case, flags):
    kind = json.loads((case / "case.json").read_bytes())["kind"]
    command = [sys.executable, "-m", "compileloop_lsp", "repair", case / "project", "--json"]
    only_describes = {}  # of each start of Maven
    with (
        (case / "result.json").open("wb") as out,
        (case / "progress.txt").open("wb") as progress,
        psutil.Popen([*command, *LEAVE[kind], *flags], stdout=out, stderr=progress) as process,
    ):
        while process.poll() is None:
            with suppress(psutil.Error):
                for child in process.children(recursive=True):
                    if child.name() == "java" and is_maven(child):
                        only_describes.setdefault(child.pid, "-Dcompileloop.describe" in child.cmdline())
            time.sleep(0.5)
    descriptions = sum(only_describes.values())
    return json.loads((case / "result.json").read_bytes()), len(only_describes) - descriptions, descriptions


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    print("| Case | Status | By | Builds | Descriptions | Requests | Tokens |\n" + "|---" * 7 + "|")
    for case in map(Path, sys.argv[1:split]):
        result, builds, descriptions = repair(case, sys.argv[split + 1 :])
        (case / "ours.patch").write_text(result.get("diff") or "", encoding="utf-8")
        usage = next((note for note in result["notes"] if note.startswith("The model answered")), "0")
        requests, *tokens = (int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", usage))
        status = "GUESS" if result["confidence"] == "low" else result["status"]
        by = ", ".join(dict.fromkeys(step["proposer"] for step in result["steps"]))
        print(
            "", case.name, status, by, builds, descriptions, requests, sum(tokens), "", sep=" | ", flush=True
        )


if __name__ == "__main__":
    main()
