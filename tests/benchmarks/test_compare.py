from benchmarks.compare import comparison


def table(keystroke, more=""):
    return (
        f"M is 6 s.\n\n| Measure | Median | In M |\n|---|---|---|\n| keystroke | {keystroke} ms | |\n{more}"
    )


def test_the_medians_of_two_commits_are_set_side_by_side():
    old = [table("1,000"), table("3,000"), table("2,000")]
    new = [table(500, "| memory | 300 MB | |\n")]
    assert comparison(old, new, ("a1", "b2")).splitlines()[2:] == [
        "| keystroke | Median ms | 2000 | 500 | 0.25 |",
        "| memory | Median MB | none | 300 |  |",
    ]
