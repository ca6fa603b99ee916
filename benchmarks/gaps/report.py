"""The table of the stored results, and what has no label yet."""

import statistics

from benchmarks.gaps.measure import key_of, place_of

_COLUMNS = (
    "Project | Commits | Not looked at | Gaps | Median | Real | Worth a test | "
    "PIT's lines worth a test | With a gap | Alarms | Closed by a test"
)
_AROUND = 5


def read_labels(results):
    """Each line of labels.txt is `yes` or `no`, a commit and a place, and then any words."""
    file = results / "labels.txt"
    rows = map(str.split, file.read_text(encoding="utf-8").splitlines() if file.exists() else ())
    return {(row[1], row[2]): row[0] == "yes" for row in rows if row}


def show_unlabelled(case, labels):
    stored = case.stored
    for found in (*stored.get("gaps", ()), *stored["survivors"]):
        if (str(case.commit), place_of(found)) not in labels:
            lines, row = case.commit.after.snapshot.text(found["file"]).splitlines(), found["line"] - 1
            print("?", case.commit, place_of(found), found.get("message") or f"PIT: {found['edit']}")
            for number in range(max(row - _AROUND, 0), min(row + _AROUND, len(lines))):
                print(">" if number == row else " ", lines[number].expandtabs(2))


def show_table(cases, labels):
    print(f"| {_COLUMNS} |\n{'|---' * len(_COLUMNS.split('|'))}|")
    for clone in dict.fromkeys(case.commit.clone for case in cases):
        _show_row(clone.name, [case for case in cases if case.commit.clone == clone], labels)
    _show_row("All", cases, labels)


def _show_row(name, cases, labels):
    results = {str(case.commit): case.stored for case in cases}
    shown = [(commit, gap) for commit, stored in results.items() for gap in stored["gaps"]]
    places = {(commit, place_of(gap)) for commit, gap in shown}
    survived = {(commit, place_of(each)) for commit, own in results.items() for each in own["survivors"]}
    wanted = {place for place in survived if labels.get(place)}
    closed = [is_closed for stored in results.values() for is_closed in stored.get("closed", {}).values()]
    cells = (
        name,
        len(cases),
        sum(stored["status"] == "NOT_LOOKED_FOR" for stored in results.values()),
        len(shown),
        statistics.median(len(stored["gaps"]) for stored in results.values()),
        sum(results[commit].get("real", {}).get(key_of(gap), False) for commit, gap in shown),
        sum(labels.get(place, False) for place in places),
        f"{len(wanted)} of {len(survived)}",
        len(wanted & places),
        sum(len(stored["alarms"]) for stored in results.values()),
        f"{sum(closed)} of {len(closed)}",
    )
    print("|", " | ".join(map(str, cells)), "|")
