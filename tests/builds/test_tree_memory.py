"""Large files stay on disk, but for those that a running program may be writing."""

import os
import time

from compileloop_lsp import InfrastructureError
from compileloop_lsp.builds import tree

SIZE = 100_000


def held(snapshot, root):
    """The files that the snapshot still has once they are gone from the disk."""
    found = set()
    for path, file in snapshot.files.items():
        (root / path).unlink()
        try:
            file.read()
        except InfrastructureError:
            continue
        found.add(path)
    return found


def checked_out(root, count):
    for number in range(count):
        (file := root / f"{number}.db").write_bytes(bytes(SIZE))
        os.utime(file, (time.time() - number,) * 2)
    return tree.Tree(root, ".java", lambda path: False)


def test_after_a_checkout_only_the_youngest_are_held(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_MOST_BUSY_BYTES", 2 * SIZE)
    assert held(checked_out(tmp_path, 5).read(), tmp_path) == {"0.db", "1.db"}


def test_a_file_that_has_settled_is_let_go(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_CLOCK_TICK_NS", -(10**12))  # so that the first reading is remembered
    files = checked_out(tmp_path, 1)
    young = files.read()
    monkeypatch.setattr(tree, "_BUSY_SECONDS", -60)
    settled = files.read()
    assert (settled.id, held(settled, tmp_path)) == (young.id, set())
