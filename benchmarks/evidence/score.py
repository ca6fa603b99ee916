"""Judge recorded searches by today's rules, without running a test.

python -m benchmarks.evidence.score RECORDS.jsonl --right LABELS.txt

Each search gives two cases: as it is, and with every right edit withheld. An edit is right if it restores the true
code, or if LABELS has its line from `--undecided`.
"""

import argparse
import json
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.driver import floor_after
from compileloop_lsp.search.edits import Change, Mutation
from compileloop_lsp.search.intent import Evidence, Pass, Searched, findings
from compileloop_lsp.search.judge import Trial
from compileloop_lsp.search.location import after_trials, blamed_lines
from compileloop_lsp.search.ranking import Behaviour, Merit


def label(record, entry):
    return f"{record['project']} | {record['bug']} | {entry['summary']}"


@cache
def _parsed(path, text):
    return Lines(text), (Python() if path.endswith(".py") else Java()).outline(text)


def pass_of(record, entry, likelihood):
    path, change, merit = entry["path"], entry["change"], entry["merit"]
    change = Change(**{**change, "span": Span(**change["span"])})
    behaviour = Behaviour(*(merit["behaviour"][name] for name in ("drift", "kills_code", "revives_code")))
    mutation = Mutation(path, *_parsed(path, record["texts"][path]), change, likelihood)
    return Pass(mutation, Merit(likelihood, behaviour, merit["unexplained"]))


def change_of(record, search):
    now = Snapshot.of(record["texts"])
    return UserChange(now.with_texts(search["previous"]), now, Layout(source_suffix=""))


def replay(record, search, withheld):
    """The trials and passes that the product would have got to, without the `withheld` entries."""
    entries = {entry["at"]: entry for entry in search["passes"]}
    trials, passes = [], {}
    for at, (line, *outcome, likelihood) in enumerate(search["trials"]):
        if likelihood > floor_after(passes) and entries.get(at) not in withheld:
            trials.append(Trial(tuple(line), *outcome, likelihood))
            if at in entries:
                passes[pass_of(record, entries[at], likelihood)] = entries[at]
    return trials, passes


class Score:
    def __init__(self, labels):
        self.labels = labels
        self.histories = defaultdict(Counter)
        self.kinds = defaultdict(Counter)
        self.bugs = defaultdict(set)  # the same bug may give an offer under several histories
        self.wrong = Counter()

    def add(self, record):
        for history, search in record["searches"].items():
            right = [e for e in search["passes"] if e["verdict"] == "same" or label(record, e) in self.labels]
            for withheld, case in (([], "as it is"), (right, "withheld")):
                self._add_case(record, history, right, withheld, self.histories[history, case])

    def _add_case(self, record, history, right, withheld, counts):
        search = record["searches"][history]
        trials, passes = replay(record, search, withheld)
        scores = {(path, line): value for path, line, value in search["scores"]}
        suspects = list(after_trials(scores, trials, passes))[:3]
        counts["cases"] += 1
        counts["line found"] += any(list(line) in record["faulty"] for line in suspects)
        if not passes:
            return
        counts["by chance"] += fmean(entry in right for entry in passes.values())
        # It takes a new test to find an old bug, and then the user's change is not to blame.
        blamed = () if history == "old" else blamed_lines(scores, "", change_of(record, search))
        best = findings(Searched(list(passes), blamed))[0]
        entry = passes[best.found]
        outcome = "right" if entry in right else "wrong"
        counts[f"{outcome} {'offers' if best.evidence else 'first guesses'}"] += 1
        if best.evidence:
            self.kinds[best.evidence][outcome] += 1
            self.bugs[best.evidence, outcome].add((record["project"], record["bug"]))
            if entry not in right:
                self.wrong[f"{best.evidence.name}: {label(record, entry)}"] += 1

    def lines(self):
        yield from (f"wrong, {times} times, {what}" for what, times in self.wrong.items())
        for (history, case), counts in self.histories.items():
            yield f"{history}, {case}: " + ", ".join(
                f"{round(n, 1)} {name}" for name, n in sorted(counts.items())
            )
        for kind in Evidence:
            parts = (
                f"{self.kinds[kind][outcome]} {outcome} in {len(self.bugs[kind, outcome])} bugs"
                for outcome in ("right", "wrong")
            )
            yield f"{kind.name}: {', '.join(parts)}"


def undecided(record):
    """The edits that differ from the true fix, and that no hidden test rejects."""
    entries = (entry for search in record["searches"].values() for entry in search["passes"])
    return list(dict.fromkeys(label(record, e) for e in entries if e["verdict"] in ("differs", "elsewhere")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--right", type=Path, metavar="LABELS")
    parser.add_argument("--undecided", action="store_true", help="list what hidden tests do not decide")
    arguments = parser.parse_args()
    records = [json.loads(line) for line in arguments.records.read_text(encoding="utf-8").splitlines()]
    if arguments.undecided:
        for record in filter(undecided, records):
            print(f"# {record['fix']}", *undecided(record), sep="\n")
        return
    score = Score(arguments.right.read_text(encoding="utf-8").splitlines() if arguments.right else [])
    for record in records:
        score.add(record)
    print(f"{len(records)} bugs", *score.lines(), sep="\n")


if __name__ == "__main__":
    main()
