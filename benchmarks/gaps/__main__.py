"""python -m benchmarks.gaps STEP RESULTS CLONE... [--count N...] [--without PATTERN...] [--python FILE]

Takes the newest N commits of each Maven or pytest CLONE that change a function and pass their tests. Maven runs
offline, with the pom of the clone's work tree, which must name PIT's plugin for JUnit 5 if the tests need it.

  choose  only finds those commits, with the plain tool and PIT
  look    runs `gaps` on each, again if it has run before
  build   gives each shown edit to the plain tool
  write   has a model close 20 gaps, of commits drawn by seed
  report  prints what RESULTS/labels.txt lacks, and the table
  time    times a seeded sample of the commits, on a quiet machine
"""

import argparse
import os
import random
import sys
from itertools import cycle, islice
from pathlib import Path

from benchmarks.gaps import report, timing
from benchmarks.gaps.commits import commits_of
from benchmarks.gaps.measure import Case

GAPS_TO_CLOSE = 20


def cases_of(options):
    for clone, count in zip(options.clones, cycle(options.count)):
        commits = commits_of(clone.resolve(), options.without)
        cases = (Case(commit, options.results, options.python) for commit in commits)
        yield from islice(filter(Case.passes, cases), count)


def shuffled(cases, seed):
    cases = list(cases)
    return random.Random(seed).sample(cases, len(cases))


def write_tests(cases, options):
    model = {"provider": "openai", "model": options.model, "openai_base_url": options.url, "ai_timeout": 900}
    room = GAPS_TO_CLOSE
    for case in shuffled(cases, options.seed):
        if 0 < len(case.stored["gaps"]) <= room:
            if "closed" not in case.stored:
                case.write_tests(model)
            room -= len(case.stored["closed"])
            print(case.commit, case.stored["closed"], flush=True)


def run(options):
    cases = cases_of(options)
    match options.step:
        case "choose":
            for case in cases:
                print(case.commit, len(case.stored["survivors"]), "survivors", flush=True)
        case "look":
            for case in cases:
                case.look_for_gaps()
                print(case.commit, case.stored["message"], *case.stored["notes"], flush=True)
        case "build":
            for case in cases:
                case.build_the_edits()
                print(case.commit, case.stored["real"], flush=True)
        case "write":
            write_tests(cases, options)
        case "report":
            cases, labels = list(cases), report.read_labels(options.results)
            for case in cases:
                report.show_unlabelled(case, labels)
            report.show_table(cases, labels)
        case "time":
            timing.run(shuffled(cases, options.seed), options.seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("choose", "look", "build", "write", "report", "time"))
    parser.add_argument("results", type=lambda name: Path(name).resolve())
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--without", nargs="*", default=[], help="files to leave out, such as speed tests")
    parser.add_argument("--python", default=sys.executable, help="it has what the pytest projects need")
    parser.add_argument("--count", type=int, nargs="+", default=[15], help="for each clone")
    parser.add_argument("--model")
    parser.add_argument("--url", help="of an endpoint in the shape of OpenAI's")
    for flag, default in {"seed": 1, "seconds": 300}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    os.environ["COMPILELOOP_HOME"] = str(options.results / "home")
    run(options)


if __name__ == "__main__":
    main()
