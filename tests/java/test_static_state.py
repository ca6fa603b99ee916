"""Which static fields hand one test what another worked out."""

import pytest

from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.static_state import RememberingLines, keeps_state

TABLE = "private static final Map<String, Integer> KNOWN = new HashMap<>();"
REMEMBERS = "static int of(String key) {\nreturn KNOWN.computeIfAbsent(key, Slow::work);\n}"


def source(*members):
    return "package a.b;\nclass Sizes {\n" + "\n".join(members) + "\n}\n"


def lines_of(text):
    return RememberingLines().of(Snapshot.of({"src/Sizes.java": text}))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_worker_follows_the_one_method_that_fills_a_table(line_end):
    text = source(TABLE, REMEMBERS, "void other() { }").replace("\n", line_end)
    assert not keeps_state(text)
    assert lines_of(text) == {f"a/b/Sizes.java:{line}" for line in (4, 5, 6)}


@pytest.mark.parametrize(
    "members",
    [
        (TABLE, REMEMBERS, "static void set(String key, int size) { KNOWN.put(key, size); }"),
        (TABLE, "static Map<String, Integer> all() { return KNOWN; }"),
        (TABLE, "static Set<String> keys() { return KNOWN.keySet(); }"),
        (TABLE, "static final Function<String, Integer> OF = key -> KNOWN.get(key);"),
        (TABLE.removeprefix("private "), REMEMBERS),
        (f"@Getter {TABLE}", REMEMBERS),
        (TABLE.replace(";", ", MORE = new HashMap<>();"), REMEMBERS),
    ],
)
def test_a_table_that_others_can_fill_may_hold_anything(members):
    assert (keeps_state(source(*members)), lines_of(source(*members))) == (True, set())


def test_a_table_does_not_excuse_other_state():
    assert keeps_state(source(TABLE, REMEMBERS, "private static int last;"))


@pytest.mark.parametrize(
    ("field", "statement", "keeps"),
    [
        ("private static int size = 1;", "return size == 1 ? size + 1 : 0;", False),
        ("private static Object[] size = {};", "return size;", False),
        *(
            ("private static int size = 1;", statement, True)
            for statement in (
                "size = 2;",
                "Sizes.size += 2;",
                "size++;",
                "--size;",
                "++Sizes.size;",
                "size >>>= 1;",
            )
        ),
        ("private static int size = 1, other = 2;", "other++;", True),
        ("private static int[] size = {1};", "size[0]++;", True),
        ("static int size = 1;", "", True),
    ],
)
def test_a_private_value_that_nothing_assigns_is_no_state(field, statement, keeps):
    assert keeps_state(source(field, f"Object use() {{ {statement} }}")) is keeps
