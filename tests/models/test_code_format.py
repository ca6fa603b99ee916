import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.outline import Kind, walk, words_of
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models.replies.merge import Style, merge
from compileloop_lsp.models.replies.refusal import RefusedReplyError
from tests.models.tasks import (
    CART,
    CART_TEST,
    CART_TEXT,
    FIX_DIFF,
    FIXED_CART,
    FIXED_TOTAL,
    cart_task,
    compile_task,
    diff_reply,
    failing_task,
    fenced,
    library,
    path_of,
    placed,
)

JAVA = Java()
BROKEN_TOTAL = FIXED_TOTAL.replace("+= price", "+= cost")
USAGE = "public class Main {\n    public static void main(String[] args) { new Cart().total(); }\n}"
SAME_FIX = {
    "member": fenced(FIXED_TOTAL),
    "no fence": FIXED_TOTAL,
    "prose": f"Sure! The name is wrong.\n\n{fenced(FIXED_TOTAL)}\n\nNow `total()` compiles.",
    "prose and no fence": f"Here is the corrected method:\n{FIXED_TOTAL}\nThis uses the loop's variable.",
    "untagged fence": f"```\n{FIXED_TOTAL}\n```",
    "tildes": f"~~~Java\n{FIXED_TOTAL}\n~~~",
    "open fence": f"```java\n{FIXED_TOTAL}",
    "fence after prose": f"The fix: ```java\n{FIXED_TOTAL}```",
    "fence in a list": "1. Change it:\n" + textwrap.indent(fenced(FIXED_TOTAL), "   "),
    "CRLF": fenced(FIXED_TOTAL).replace("\n", "\r\n"),
    "tabs": fenced(FIXED_TOTAL.replace("    ", "\t")),
    "no-break spaces": fenced(FIXED_TOTAL.replace(" ", "\xa0")),
    "braces on their own lines": fenced(FIXED_TOTAL.replace(" {", "\n{")),
    "one line": fenced(" ".join(FIXED_TOTAL.split())),
    "own comments": fenced("/** Sums up. */\n" + FIXED_TOTAL.replace("= 0;", "= 0; // start")),
    "reasoning": f"<think>\nMaybe\n{fenced(FIXED_TOTAL.replace('+=', '-='))}\n</think>\n{fenced(FIXED_TOTAL)}",
    "reasoning with no start": f"Maybe\n{fenced('void a() {}')}\nNo.</think>{FIXED_TOTAL}",
    "reasoning with no end": f"<think>{fenced('void a() {}')}\nBetter:\n{fenced(FIXED_TOTAL)}",
    "before and after": f"Before:\n{fenced(BROKEN_TOTAL)}\nAfter:\n{fenced(FIXED_TOTAL)}",
    "line, then member": f"Use\n{fenced('sum += price;')}\nLike so:\n{fenced(FIXED_TOTAL)}",
    "member, then file": f"{fenced(FIXED_TOTAL)}\nIn full:\n{fenced(FIXED_CART)}",
    "whole file": fenced(FIXED_CART),
    "whole file with no fence": FIXED_CART,
    "whole file with no imports": fenced(FIXED_CART[FIXED_CART.index("public class") :]),
    "class with one member": fenced(f"class Cart {{\n{FIXED_TOTAL}\n}}"),
    "class with no last brace": fenced(f"class Cart {{\n{textwrap.indent(FIXED_TOTAL, '    ')}"),
    "member and a stray brace": fenced(f"{textwrap.indent(FIXED_TOTAL, '    ')}\n}}"),
    "copied signatures": fenced(f"class Cart {{\npublic void add(int price);\n{FIXED_TOTAL}\n}}"),
    "usage example": f"{fenced(FIXED_TOTAL)}\nUse it:\n{fenced(USAGE)}\n```sh\nmvn test\n```",
    "needless imports": fenced(
        f"import java.util.List;\nimport java.util.Map;\nimport java.lang.Math;\n{FIXED_TOTAL}"
    ),
    "a main to try it": fenced(
        FIXED_CART[:-2] + "    public static void main(String[] a) { new Cart(); }\n}"
    ),
    "a comment on the fix": fenced(FIXED_TOTAL.replace("+= price;", "+= price; // Corrected")),
    "only the line": fenced("sum += price;"),
    "only the loop": fenced("for (int price : prices) {\n  sum += price;\n}"),
}


def refusal(reply, task=None):
    with pytest.raises(RefusedReplyError) as caught:
        placed(reply, task or cart_task())
    return caught.value


@pytest.mark.parametrize("reply", SAME_FIX.values(), ids=SAME_FIX)
def test_every_spelling_of_a_fix_changes_one_word(reply):
    assert placed(reply, cart_task()) == {CART: FIXED_CART}


@pytest.mark.parametrize(("ending", "step"), [("\r\n", "    "), ("\n", "\t"), ("\r\n", "  ")])
def test_new_lines_take_the_files_style(ending, step):
    def styled(text):
        return text.replace("    ", step).replace("\n", ending)

    reply = FIXED_TOTAL.replace("sum += price;", "if (price > 0) {\n            sum += price;\n        }")
    lines = "if (price > 0) {\n                sum += price; // the whole price\n            }"
    after = placed(fenced(reply), cart_task(styled(CART_TEXT)))[CART]
    assert after == styled(CART_TEXT.replace("sum += cost; // the whole price", lines))


def test_lines_that_move_into_a_block_are_indented():
    reply = "public void add(int price) {\n  if (price > 0) {\n    prices.add(price);\n  }\n}"
    lines = "if (price > 0) {\n            prices.add(price);\n        }"
    assert placed(reply, cart_task()) == {CART: CART_TEXT.replace("prices.add(price);", lines)}


def test_the_overload_is_chosen_by_its_parameter_types():
    reply = "public void add(final int cents, int n) {\n    prices.add(cents * n);\n}"
    expected = CART_TEXT.replace("int price, int count", "final int cents, int n").replace(
        "price * count", "cents * n"
    )
    assert placed(reply, cart_task()) == {CART: expected}


def test_a_broken_member_may_change_its_parameters():
    reply = BROKEN_TOTAL.replace("total()", "total(int cost)")
    assert placed(reply, cart_task()) == {CART: CART_TEXT.replace("total()", "total(int cost)")}


def test_new_members_and_imports_go_to_their_places():
    reply = "import java.util.HashSet;\n\nprivate int cost = 1;\n"
    reply += "/** New. */\nObject seen() {\n  return new HashSet<>();\n}"
    after = placed(fenced(reply), cart_task())[CART]
    assert "ArrayList;\nimport java.util.HashSet;\nimport java.util.List;" in after
    assert "new ArrayList<>();\n    private int cost = 1;\n" in after
    assert after.endswith(
        "    }\n\n    /** New. */\n    Object seen() {\n        return new HashSet<>();\n    }\n}\n"
    )


@pytest.mark.parametrize("wrong", ["", "import java.awt.List;\n", "import java.util.List\n"])
def test_an_import_alone_is_a_fix(wrong):
    task = cart_task(FIXED_CART.replace("import java.util.List;\n", wrong), at="List<Integer>")
    assert placed(fenced("import java.util.List;"), task) == {CART: FIXED_CART}


def test_a_whole_file_drops_only_the_import_that_is_broken():
    broken = FIXED_CART.replace("import java.util.List;\n", "import java.util.List;\nimport no.Such;\n")
    reply = FIXED_CART.replace("import java.util.ArrayList;\n", "")
    assert placed(fenced(reply), cart_task(broken, at="no.Such")) == {CART: FIXED_CART}


def test_a_duplicate_member_can_be_dropped():
    twice = FIXED_CART.replace("\n    /** In", "    public void add(int cents) {}\n\n    /** In")
    assert placed(fenced(FIXED_CART), cart_task(twice, at="cents")) == {CART: FIXED_CART}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("price\n        }\n", "price\n"),
        ("price\n        }\n", "price\n        }\n        }\n"),
        ("sum);\n    }\n}", "sum);\n    }"),
        ("sum);\n    }\n}", "sum);\n    }\n}\n}"),
        ("<>();", "<>()"),
        ("sum = 0;", 'sum = "0;'),
        ("public int total() {", "public int total( {"),
        ("package shop;", "package shop"),
    ],
)
def test_a_file_with_broken_syntax_takes_a_whole_reply(old, new):
    task = cart_task(FIXED_CART.replace(old, new), at=new[:12])
    assert placed(fenced(FIXED_CART), task) == {CART: FIXED_CART}


def test_a_long_file_that_lacks_a_brace_takes_one_member():
    files = library()
    path, good = path_of(files, "Isbn"), files[path_of(files, "Isbn")]
    files[path] = good.replace("(10 - i);\n        }\n", "(10 - i);\n")
    member = good[good.index("private static boolean passesMod11") : good.index("private static char")]
    assert placed(member, compile_task(files, path, "return total % 11")) == {path: good}


def test_another_class_is_changed_by_naming_it():
    files = library()
    task = compile_task(files, path_of(files, "StandardFinePolicy"), "daysLate")
    reply = "class Loan {\n    public int getWeeks() {\n        return renewals;\n    }\n}"
    loan = path_of(files, "Loan")
    added = "\n    public int getWeeks() {\n        return renewals;\n    }\n}\n"
    assert placed(fenced(reply), task) == {loan: files[loan].removesuffix("}\n") + added}


def test_a_missing_override_goes_into_the_class_and_not_its_interface():
    files = library()
    path = path_of(files, "StandardFinePolicy")
    method = re.search(r"(?s)    @Override\n    public boolean blocks.*?}\n\n", files[path])[0]
    files[path] = files[path].replace(method, "")
    after = placed(fenced(method), compile_task(files, path, "public class"))
    assert after == {path: files[path].removesuffix("}\n") + "\n" + method.rstrip() + "\n}\n"}


def test_a_type_that_the_code_needs_becomes_a_file():
    task = cart_task(FIXED_CART.replace("Math.max", "Bounds.max"), at="Bounds")
    code = "class Bounds {\n    static int max(int a, int b) { return a > b ? a : b; }\n}"
    assert placed(fenced(code), task) == {"src/main/java/shop/Bounds.java": f"package shop;\n\n{code}\n"}


def test_a_test_that_came_before_any_code_gets_its_class_under_the_main_root():
    task = compile_task(
        {CART_TEST: "package shop;\nclass CartTest {\n    Cart cart;\n}\n"}, CART_TEST, "Cart cart"
    )
    assert placed(fenced(FIXED_CART), task) == {CART: FIXED_CART}


def test_a_copied_test_is_no_change_but_an_edited_one_shows_in_the_patch():
    test = "class CartTest {\n    void sums() {\n        assertEquals(3, new Cart().total());\n    }\n}\n"
    task = failing_task({CART: CART_TEXT, CART_TEST: test}, "CartTest", "sums", "assertEquals")
    assert placed(fenced(test) + "\n" + fenced(FIXED_TOTAL), task) == {CART: FIXED_CART}
    assert list(placed(fenced(test.replace("3", "0")), task)) == [CART_TEST]


@pytest.mark.parametrize("placeholder", ["...", "if (sum > 0) { … }"])
def test_a_placeholder_is_refused(placeholder):
    error = refusal(fenced(FIXED_TOTAL.replace("int sum = 0;", placeholder)))
    assert error.status is AttemptStatus.INVALID_RESPONSE
    assert "placeholder" in str(error)


def test_what_only_looks_like_a_placeholder_or_a_tag_is_code():
    text = CART_TEXT.replace("No tax yet.", "... and the rest unchanged")
    reply = text.replace("cost", 'price + f("...", "</think>")').replace("int count", "int... count")
    assert placed(fenced(reply), cart_task(text)) == {CART: reply}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "no Java code"),
        ("I cannot help with that.", "no Java code"),
        ("<think>\nint total() { return 1; }", "no Java code"),
        ("```xml\n<project/>\n```", "no Java code"),
        (f"```diff\n{FIX_DIFF}```", "is a diff"),
        (diff_reply(FIX_DIFF), "is a diff"),
        (fenced(BROKEN_TOTAL), "changes nothing"),
        (fenced(CART_TEXT.replace("No tax", "Fixed")), "changes nothing"),
        (fenced('System.out.println("hello");'), "resembles no lines"),
        (fenced(FIXED_CART[: FIXED_CART.index("return")]), "no complete member"),
    ],
)
def test_a_reply_with_no_usable_code_says_why(reply, reason):
    error = refusal(reply)
    assert error.status is AttemptStatus.INVALID_RESPONSE
    assert reason in str(error)


def test_two_versions_of_a_member_are_refused():
    error = refusal(f"{fenced(FIXED_TOTAL)}\nOr:\n{fenced(FIXED_TOTAL.replace('+= price', '+= 1'))}")
    assert (error.status, "two versions" in str(error)) == (AttemptStatus.DID_NOT_APPLY, True)


def test_a_line_that_fits_two_places_is_refused():
    text = CART_TEXT.replace("        return Math", "        sum += cost;\n        return Math")
    assert refusal(fenced("sum += price;"), cart_task(text)).status is AttemptStatus.DID_NOT_APPLY


def test_a_text_block_keeps_its_meaning():
    old = '    String s() {\n        return """\n            a\n              b\n            """ + x;\n    }'
    new = textwrap.dedent(old)
    assert merge(old, new, JAVA, Style("\n", "    ")) == old
    assert merge(old, new.replace(" b", "b"), JAVA, Style("\n", "    ")) == old.replace(" b", "b")


FILES = library()
METHODS = [
    (path, member)
    for path, text in FILES.items()
    for member in walk(JAVA.outline(text).members)
    if "/main/" in path and member.kind is Kind.FUNCTION and FILES[path].startswith("{\n", member.header_end)
]


LAYOUTS = [
    (r"(?m)^ +", ""),
    (r"    ", "\t"),
    (r"\n\s*\n", "\n"),
    (r"\n\s*(?=\.|\|\||&&)", " "),
    (r"(?m) \{$", "\n{"),
    (r"(?m)^(\s*)\} (?=else|catch)", r"\1}\n\1"),
    (r"(?m);$", "; // checked"),
    (r"(?s)/\*\*.*?\*/", ""),
    (r"\b(if|for|while) \(", r"\1( "),
]


@settings(max_examples=50)
@given(st.sampled_from(METHODS), st.booleans(), st.lists(st.sampled_from(LAYOUTS), max_size=4))
def test_however_a_reply_is_laid_out_only_its_real_change_is_made(method, whole_file, layouts):
    path, member = method
    good, at = FILES[path], member.header_end + 1
    broken = good[:at] + "\n        oops();" + good[at:]
    reply = good if whole_file else good[member.span.start : member.span.end]
    for pattern, replacement in layouts:
        reply = re.sub(pattern, replacement, reply)
    assert placed(fenced(reply), compile_task(FILES | {path: broken}, path, "oops")) == {path: good}


STATEMENTS = st.sampled_from(
    ["a();", "b(1,\n2);", "if (x) {", "}", "// c", "", "x = 1; // d", "/* e\n*/ f();", 's("}");']
)
CODE = st.lists(st.tuples(st.sampled_from(["", "  ", "\t"]), STATEMENTS), max_size=10).map(
    lambda lines: "void f() {\n" + "".join(f"{indent}{code}\n" for indent, code in lines) + "}"
)


@settings(max_examples=100)
@given(CODE, CODE)
def test_a_merge_has_exactly_the_new_code(old, new):
    assert words_of(merge(old, new, JAVA, Style("\n", "  ")), JAVA) == words_of(new, JAVA)
    assert merge(old, old, JAVA, Style("\n", "  ")) == old


NOISE = [
    "```",
    "```java",
    "<think>",
    "</think>",
    "}",
    "{",
    "(",
    '"',
    "/*",
    "@",
    "class Cart",
    "enum E {",
    "import",
    "=",
]


@given(st.lists(st.sampled_from([*FIXED_CART.split("\n"), *NOISE]) | st.text(max_size=5), max_size=14))
def test_any_reply_gives_a_patch_of_sources_or_a_refusal(lines):
    try:
        assert all(path.startswith("src/main/java/") for path in placed("\n".join(lines), cart_task()))
    except RefusedReplyError as error:
        assert error.reasons
