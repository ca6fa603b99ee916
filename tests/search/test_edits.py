"""Each kind of slip, as a body that has it and the body that the search must get to try."""

import pytest
import pytest_asyncio

from compileloop_lsp.core.outline import Outline
from compileloop_lsp.core.report import Category, Problem, Runaway
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.edits.catalogue import changes_at
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.search.variants import Builder, TypedMutation
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.search.edits import Mutation
from tests.support.maven import MAIN

pytestmark = pytest.mark.asyncio(loop_scope="session")

MEMBERS = """
    enum Size { SMALL, LARGE }
    private int total;
    private boolean dirty;
    private final List<String> log = new ArrayList<>();
    private static String clean(String raw) { return raw.strip(); }
    private boolean forget(String entry) { return log.remove(entry); }
    private void record(String entry) { log.add(entry); dirty = true; }
"""
PARAMETERS = "int a, int b, boolean open, String s, String t, List<String> names, int[] xs, Size size"
# In each body, «wrong|right» marks the slip.
SLIPS = {
    "stray one": "return a« - 1|»;",
    "boundary": "return a «<|<=» b;",
    "logic": "return open «&&|¦¦» a > b;",
    "arithmetic": "return a «-|+» b;",
    "accumulation": "total «=|+=» a; return total;",
    "step": "return xs[«a++|++a»];",
    "sides": "return «a - b|b - a»;",
    "branches": "return a < b ? «a : b|b : a»;",
    "negation": "return «|!»names.contains(s);",
    "missing one": "return xs[xs.length«| - 1»];",
    "brackets": "return «a + b|(a + b)» / 2;",
    "integer division": "return «|(double) »a / b;",
    "cast too late": "return (double) «(a / b)|a / b»;",
    "overflow": "return «|(long) »a * b;",
    "identity": "return «s == t|s.equals(t)»;",
    "literal": "return s.substring(«1|0», a);",
    "variable": "return xs[«a|b»];",
    "constant": "return size == Size.«SMALL|LARGE»;",
    "sibling method": "return Math.«min|max»(a, b);",
    "method reference": "return names.stream().map(String::«toLowerCase|toUpperCase»);",
    "arguments": "return s.substring(«b, a|a, b»);",
    "receiver": "return «s.compareTo(t)|t.compareTo(s)»;",
    "forgotten call": "return s«|.trim()».isEmpty();",
    "forgotten helper": "return names.contains(«s|clean(s)»);",
    "ignored result": "«|s = »s.trim(); return s;",
    "exception not thrown": "if (open) { «|throw »new IllegalStateException(); } return s;",
    "shared list": "return «names|new ArrayList<>(names)»;",
    "null guard": "return «|s != null && »s.isEmpty();",
    "range guard": "return «|a < xs.length && »xs[a] > 0;",
    "early return": "«|if (b == 0) { return null; } »return a / b;",
    "missing clause": "return a > b«| && open»;",
    "stuck loop": "while (a % 7 == 0) { a = «b|a» + 1; } return a;",
    "running sum": "for (int x : xs) { a «+=|=» x; total += a; } return total;",
    "if for while": "«if|while» (a > b) { a -= b; } return a;",
    "fall through": "switch (a) { case 1: b++; «|break;» default: b--; } return b;",
    "borrowed statement": "log.add(s); «|dirty = true;» return s;",
    "renamed statement": "«|log.add(t);» return t;",
    "never added": "Set<String> seen = new HashSet<>(); «|seen.add(s);» return seen;",
    "date boundary": "var d = new Date(); return «d.before(new Date(a))|!d.after(new Date(a))»;",
    "overwritten entry": "var m = new HashMap<String, Integer>(); m.«put(s, a)|merge(s, a, Integer::sum)»; return m;",
    "borrowed call": "«|log.remove(s);» return s;",
    "message": 'return "«Hello |Hello, »" + s;',
}
NEVER = {
    "if (a > b) { return s; } return t;": ["if (true)", "if (false)", "a > a", "b > b"],
    "while (true) { if (a++ > b) { return a; } }": ["while (false)"],
    "return s == null ? t : s.trim();": ["? s.trim() : t"],
    'return "Goodbye " + s;': ["Hello, Ada"],
    "if (open) { total++; } return total;": ["{ }", "return 0"],
    "for (int x : xs) { total += x; } return total;": ["{ total = x; }"],
    "while (a % 7 == 0) { a = b + 1; } return a;": ["{ a = b + 2; }", "{ a = b - 1; }"],
}
NULL_CHECKS = "if (t != null) { s.trim(); } return s == null || names == null;"
FAILURE = Problem(Category.TEST, "", kind=Runaway.HANG, expected="Hello, Ada", actual="Hello Ada")


def side(body, which):
    head, _, rest = body.partition("«")
    slip, _, tail = rest.partition("»")
    return (head + slip.split("|")[which] + tail).replace("¦", "|") if rest else body


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def inspected(lab):
    bodies = [side(body, 0) for body in (*SLIPS.values(), *NEVER)] + [NULL_CHECKS]
    methods = "".join(
        f"    Object m{n}({PARAMETERS}) {{\n        {b}\n    }}\n" for n, b in enumerate(bodies)
    )
    snapshot = lab.report(MEMBERS + methods, "").snapshot
    text = snapshot.text(MAIN)
    facts = await lab.runners.compiler.inspect(snapshot, lab.layout, MAIN, Span(0, len(text)))
    assert not facts.details
    code = Code(text, facts.trees[MAIN])
    blocks = [node.child("Body") for node in code.nodes if node.kind == "METHOD"][-len(bodies) :]
    return snapshot, code, dict(zip(bodies, blocks, strict=True))


def edited_bodies(inspected, body):
    _, code, blocks = inspected
    block = blocks[body]
    for node in block.walk():
        for change in changes_at(code, node, FAILURE):
            before, after = (
                code.text[block.start + 1 : change.span.start],
                code.text[change.span.end : block.end - 1],
            )
            yield " ".join(spellings(before + change.text + after))


@pytest.mark.parametrize("kind", SLIPS)
async def test_the_mended_body_is_tried(inspected, kind):
    assert " ".join(spellings(side(SLIPS[kind], 1))) in set(edited_bodies(inspected, side(SLIPS[kind], 0)))


@pytest.mark.parametrize("body", NEVER)
async def test_no_edit_fixes_a_condition_copies_a_tests_value_or_empties_a_block(inspected, body):
    edited = list(edited_bodies(inspected, body))
    assert edited
    assert not [
        text for text in edited for part in NEVER[body] if "".join(part.split()) in text.replace(" ", "")
    ]


async def test_only_a_check_of_what_the_statement_uses_can_prevent_its_exception(inspected):
    _, code, blocks = inspected
    (condition,) = blocks[NULL_CHECKS].find("NOT_EQUAL_TO")

    def weight(text, message):
        changes = changes_at(code, condition, Problem(Category.TEST, message))
        return next(change.weight for change in changes if change.text == text)

    used, unused = "t != null && s == null", "t != null && names == null"
    assert weight(used, "NullPointerException") > weight(used, "wrong")
    assert weight(unused, "NullPointerException") == weight(unused, "wrong")


async def test_a_class_that_an_edit_brings_in_is_imported(lab):
    text = "package demo;\r\n\r\nimport java.util.List;\r\n\r\nclass Calc { Object f(List<String> a) { return a; } }"
    snapshot = lab.report("", "", files={MAIN: text}).snapshot
    facts = await lab.runners.compiler.inspect(snapshot, lab.layout, MAIN, Span(0, len(text)))
    code = Code(text, facts.trees[MAIN])
    (copy,) = (c for node in code.nodes for c in changes_at(code, node, FAILURE) if "ArrayList" in c.text)
    mutation = TypedMutation(code, Mutation(MAIN, code.lines, Outline(), copy, 1))
    (variant,) = [
        each async for each in Builder(lab.runners.compiler, snapshot, lab.layout).variants([mutation])
    ]
    after = variant.patch(snapshot).changes[0].after
    assert "\r\n\r\nimport java.util.ArrayList;\r\nimport java.util.List;\r\n" in after
    assert "return new ArrayList<>(a);" in after
