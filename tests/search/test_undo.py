"""How the user's own edits are taken back."""

import pytest

from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.text import Lines
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.search.undo import undone_edits


def ways_back(before, now):
    changes = (change for change, _ in undone_edits(before, Lines(now), Java()))
    return list(dict.fromkeys(apply_edits(now, [Edit("", each.span, each.text)]) for each in changes))


@pytest.mark.parametrize(
    ("before", "now", "undone"),
    [
        ("a;\nn = 25;\n", "a;\n// By law.\nn = 30; // from May\n", ["a;\n// By law.\nn = 25; // from May\n"]),
        ("n = 25; // old", "n = 25; // new", []),
        ("a;\r\nb;\r\nc;\r\n", "a; // why\r\nc;\r\n", ["a; // why\r\nb;\r\nc;\r\n"]),
        ("a;\n", "a;\nb;\n", []),
        ("a;\nz;", "b; // one\n/* two */\nc(a);\nz;", ["// one\n/* two */\na;\nz;"]),
        ("a = f();\nz(a);", "int n = 1;\nz(a);", ["a = f();\nz(a);", "int n = 1;\na = f();\nz(a);"]),
        ("f(a <= b, 1);", "f(a < b, 2);", ["f(a <= b, 1);", "f(a <= b, 2);", "f(a < b, 1);"]),
        ("z;\nf(a <= b);", "z;\nc;\nd;\ne;\nf(a < b);", ["z;\nc;\nd;\ne;\nf(a <= b);"]),
    ],
)
def test_an_edit_is_taken_back_whole_or_in_part_and_its_comments_stay(before, now, undone):
    assert ways_back(before, now) == undone


@pytest.mark.parametrize(
    ("before", "now", "undone"),
    [
        ("min(0, gap(from, to));", "max(0, gap(to, from));", "max(0, gap(from, to));"),
        ("n0 = count(id.equals(key));", "n = count(id == key);", "n = count(id.equals(key));"),
        (
            "lend(book0);\nholds.clear();\nlog(book0);",
            "lend(book);\nlog(book);",
            "lend(book);\nholds.clear();\nlog(book);",
        ),
        ("if (i < a.size() && on) {", "if (i <= a.size() - 2 && !off) {", "if (i < a.size() && !off) {"),
        ("holds.clear();\nlog(book0);", "log(book);", "holds.clear();\nlog(book);"),
    ],
)
def test_a_slip_is_taken_back_without_the_edits_beside_it(before, now, undone):
    assert undone in ways_back(before, now)


@pytest.mark.parametrize(
    ("before", "now", "half"),
    [
        ("pop(item, none);", "pop(none, item);", "pop(item, item);"),
        (
            'need(name, "It is missing");',
            'need("It is missing", name);',
            'need(name, "It is missing", name);',
        ),
        ("w0 = up(w0);\nreturn w0;", "w = up(w);\nreturn w;", "w0 = up(w);\nreturn w;"),
    ],
)
def test_half_of_an_exchange_or_of_a_renaming_is_not_taken_back(before, now, half):
    assert before in ways_back(before, now)
    assert half not in ways_back(before, now)
