import pytest

from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem, Severity, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from tests.java.support import TWO_MODULES

A, B, TEST, DOWNSTREAM = "core/main/A.java", "core/main/B.java", "core/test/T.java", "app/main/C.java"
BEFORE = Snapshot.of(dict.fromkeys((A, B, TEST, DOWNSTREAM), "one\ntwo\nthree\n"))
PATCH = Patch.from_texts(BEFORE, {A: "longer\ntwo\nthree\n"})


def error(path, start, stage=Stage.TYPES, code="code", **fields):
    return Problem(
        Category.COMPILE, "message", path, Span(start, start + 3), code=code, stage=stage, **fields
    )


def test_an_error_that_only_moved_is_kept():
    result = compare([error(A, 0), error(A, 8)], [error(A, 11)], PATCH, TWO_MODULES)
    assert (result.kept, result.cleared) == ({error(A, 8): error(A, 11)}, (error(A, 0),))
    assert not result.introduced


@pytest.mark.parametrize(
    "new",
    [error(B, 4, Stage.FLOW), error(TEST, 4), error(DOWNSTREAM, 4, Stage.SYNTAX), error(A, 11, code="other")],
)
def test_errors_that_the_compiler_had_not_reached_are_unmasked(new):
    result = compare([error(A, 0)], [new], PATCH, TWO_MODULES)
    assert (result.unmasked, result.introduced) == ((new,), ())


@pytest.mark.parametrize("new", [error(A, 1, code="other"), error(B, 4)])
def test_errors_in_new_text_or_in_code_that_compiled_are_introduced(new):
    assert compare([error(A, 0)], [new], PATCH, TWO_MODULES).introduced == (new,)


def test_a_new_syntax_error_hides_errors_without_clearing_them():
    result = compare([error(B, 4)], [error(A, 2, Stage.SYNTAX)], PATCH, TWO_MODULES)
    assert (result.hidden, result.cleared) == ((error(B, 4),), ())


def test_warnings_do_not_count():
    assert not compare([], [error(A, 1, severity=Severity.WARNING)], PATCH, TWO_MODULES).introduced
