"""Finds code outside the tests' folders that exists only to check. A repair must not weaken it either."""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.reader.assertions import only_checks
from compileloop_lsp.reader.java import JavaReader

# Such as `testkit`, `shop-test-utils`, `testing` and `fixtures`.
FOR_TESTS = re.compile(
    r"(?:^|[_-])(?:test(?:ing|[_-]?(?:kit|lib|base|(?:util|helper|tool|fixture|common)s?|support))|fixtures)$",
    re.IGNORECASE,
)
# Within a class that does real work too.
JAVA_ASSERTION = re.compile(r"(?ms)^([ \t]*)public static [^\n(=]*\bassert\w*\((?:[^\n]*\}\r?$|.*?^\1\})")
_LIBRARIES = re.compile(
    r"\borg\.(?:junit\.(?:jupiter\.api\.)?Assert|testng\.Assert|assertj\.|hamcrest\.|mockito\.)|\.common\.truth\."
)
_ASSERTION_JARS = re.compile(r"[/\\](?:junit|testng|assertj|hamcrest|mockito|truth)[^/\\]*$")
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def used_only_by_tests(
    helpers: set[str], main: Collection[str], uses: Callable[[str, str], bool]
) -> set[str]:
    """Those of `helpers` that no other main code uses, not even by way of another helper."""
    users = set(main) - helpers
    if not users:
        return set()  # they are the product
    while users:
        users = {helper for helper in helpers if any(uses(user, helper) for user in users)}
        helpers = helpers - users
    return helpers


def java_checking_code(
    snapshot: Snapshot, layout: Layout, test_scoped: Callable[[Module, Module], bool]
) -> frozenset[str]:
    """`test_scoped(user, used)` tells whether only the tests of one module depend on the other."""
    main = {path: layout.module_of(path) for path in snapshot.files if layout.is_main(path)}
    kits = _test_kits(layout, {module.name for module in main.values() if module}, test_scoped)
    in_kits = {path for path, module in main.items() if module and module.name in kits}

    def uses(user: str, helper: str) -> bool:
        name = PurePosixPath(helper).stem
        return _has(snapshot, user, name) and bool(
            re.search(rf"\b{re.escape(name)}\b", _code(snapshot, user))
        )

    others = main.keys() - in_kits
    suspects = (path for path in others if any(_has(snapshot, path, word) for word in ("ssert", "mockito")))
    helpers = {path for path in suspects if _is_helper(_code(snapshot, path))}
    return frozenset(in_kits | used_only_by_tests(helpers, others, uses))


def _test_kits(
    layout: Layout, with_code: set[str], test_scoped: Callable[[Module, Module], bool]
) -> set[str]:
    """The modules that serve only the tests of others."""
    kits: set[str] = set()
    for module in reversed(layout.modules):
        users = [other for other in layout.modules if module.name in other.upstream]
        # A module that holds nothing but tests depends in this way on the product itself.
        is_kit = (
            any(user.name in with_code for user in users)
            or FOR_TESTS.search(module.name.partition(":")[2])
            or any(map(_ASSERTION_JARS.search, module.main.class_path))
        )
        if users and is_kit and all(user.name in kits or test_scoped(user, module) for user in users):
            kits.add(module.name)
    return kits


def _has(snapshot: Snapshot, path: str, word: str) -> bool:
    return word.encode(errors="replace") in snapshot.files[path].read()


def _code(snapshot: Snapshot, path: str) -> str:
    return _COMMENT.sub(r"\1", snapshot.text(path))


def _is_helper(code: str) -> bool:
    return bool(_LIBRARIES.search(code)) or only_checks(JavaReader(code).source())
