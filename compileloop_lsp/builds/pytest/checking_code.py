"""Finds the modules among a Python project's main code that exist only to check."""

import re
from pathlib import PurePosixPath

from compileloop_lsp.builds.checking_code import FOR_TESTS, used_only_by_tests
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.reader.assertions import only_checks
from compileloop_lsp.reader.python import PythonReader

# Within a module that does real work too.
ASSERTION = r"(?m:^def assert_?\w*\(.*(?:\s*\n[ \t)].*)*)"
_MAY_CHECK = re.compile(rb"[aA]ssert|pytest")
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t](?:[^(\n]*\([^)]*\)|(?:\\\r?\n|.)*)", re.MULTILINE)


def checking_code(snapshot: Snapshot, layout: Layout) -> frozenset[str]:
    def is_helper(path: str) -> bool:
        return any(map(FOR_TESTS.search, PurePosixPath(path).with_suffix("").parts)) or bool(
            _MAY_CHECK.search(snapshot.files[path].read())
            and only_checks(PythonReader(snapshot.text(path)).source())
        )

    def uses(user: str, helper: str) -> bool:
        name = PurePosixPath(helper.removesuffix("/__init__.py")).stem
        imports = _IMPORT.findall(snapshot.text(user)) if name in snapshot.text(user) else []
        return any(name in re.findall(r"\w+", statement) for statement in imports)

    main = list(filter(layout.is_main, snapshot.files))
    return frozenset(used_only_by_tests(set(filter(is_helper, main)), main, uses))
