import re
from dataclasses import replace

import pytest

from compileloop_lsp.core.report import Category, Location, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models.context import gather
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.feedback import values
from compileloop_lsp.models.prompt import build_prompt
from compileloop_lsp.models.provider import PromptTooLongError
from compileloop_lsp.models.sources import Sources
from tests.models.tasks import (
    CART,
    CART_TEST,
    CART_TEXT,
    cart_task,
    compile_task,
    failing_task,
    library,
    path_of,
    span_of,
)

FILES = library()


def prompt_for(task, window=32_000, reply_format="code"):
    sources = Sources(task, Java())
    return build_prompt(sources, gather(sources), reply_format, window)


def suspects(task):
    return [region.name for region in gather(Sources(task, Java())).suspects if not region.is_value]


def fine_task(**details):
    return failing_task(FILES, "StandardFinePolicyTest", "juniorsPayHalf", '"1.00"', **details)


def test_a_compile_error_shows_its_member_and_only_signatures_of_the_rest():
    user = prompt_for(compile_task(FILES, path_of(FILES, "Isbn"), "new InvalidIsbnException")).user
    assert "Compile error in Isbn.java: cannot find symbol" in user
    assert 'At line 19 of Isbn.java: throw new InvalidIsbnException("", "no value");' in user
    assert "return new Isbn(compact);" in user and "import java.util.Locale;" in user
    assert "private static char checkDigit(String body);" in user and "int weight" not in user
    assert "public InvalidIsbnException(" in user and "super(" not in user
    assert "Fix the method `parse`" in user


def test_a_failing_test_leads_to_main_code_that_no_frame_names():
    task = fine_task(expected="1.00", actual="2.00")
    user = prompt_for(task).user
    assert suspects(task)[:2] == ["fineFor", "dailyRate"] and "daysLate" in suspects(task)
    assert "Expected: 1.00\nActual: 2.00" in user
    assert "void juniorsPayHalf()" in user and "private BigDecimal fine(" in user
    assert "chargesPerDay" not in user and user.count("class StandardFinePolicy ") == 1


def test_a_test_with_no_place_is_found_by_its_name():
    assert suspects(fine_task(path=None, span=None))[0] == "fineFor"


def test_fault_location_comes_before_frames_and_frames_before_guesses():
    path = path_of(FILES, "Loan")
    frame = Location(path, span_of(FILES[path], "ChronoUnit.DAYS"))
    suspect = Location(path, span_of(FILES[path], "renewals++"), suspect=True)
    assert suspects(fine_task(related=(frame, suspect)))[:3] == ["extendTo", "daysLate", "fineFor"]


def test_a_call_through_an_interface_reaches_its_implementation():
    test = (
        "class RulesTest {\n    FinePolicy policy;\n    void t() { check(policy.blocksBorrowing(TEN)); }\n}\n"
    )
    task = failing_task(FILES | {"src/test/java/RulesTest.java": test}, "RulesTest", "t", "check")
    assert gather(Sources(task, Java())).suspects[0].path == path_of(FILES, "StandardFinePolicy")


@pytest.mark.parametrize(("allowed", "first"), [(False, CART), (True, CART_TEST)])
def test_a_test_that_does_not_compile_is_the_suspect_only_if_it_may_change(allowed, first):
    files = {CART: CART_TEXT, CART_TEST: "class CartTest {\n    void t() { new Cart().clear(); }\n}\n"}
    prompt = prompt_for(compile_task(files, CART_TEST, "clear", allow_test_changes=allowed))
    assert prompt.context.suspects[0].path == first
    assert ("Never change a test" in prompt.system) is not allowed


def test_nothing_outside_the_source_roots_or_behind_a_link_is_shown():
    others = dict.fromkeys(["scripts/List.java", "src/main/java/Math.java"], "class Hidden { int secret; }")
    task = cart_task(others=others)
    files = dict(task.snapshot.files)
    files["src/main/java/Math.java"] = replace(files["src/main/java/Math.java"], linked=True)
    target = replace(task.target, related=tuple(Location(path, span_of("class", "class")) for path in others))
    assert (
        "secret"
        not in prompt_for(
            replace(task, target=target, report=replace(task.report, snapshot=Snapshot(files)))
        ).user
    )


@pytest.mark.parametrize("reply_format", ["code", "diff"])
@pytest.mark.parametrize("window", [1600, 1800])
def test_a_small_window_drops_whole_parts_and_names_them(window, reply_format):
    prompt = prompt_for(fine_task(), window, reply_format)
    assert estimate_tokens(prompt.system + prompt.user) + prompt.spare_tokens <= window
    assert prompt.spare_tokens >= window // 4
    assert prompt.left_out[0] in prompt.user
    assert FILES[path_of(FILES, "StandardFinePolicy")] in prompt.user


def test_code_that_cannot_fit_is_never_cut():
    with pytest.raises(PromptTooLongError, match=r"StandardFinePolicy\.java.*window holds 900"):
        prompt_for(fine_task(), 900)


def test_a_huge_value_is_shortened_openly():
    assert "[and 99500 more characters]" in prompt_for(fine_task(expected="x" * 100_000, actual="")).user


def test_the_users_latest_edit_is_told():
    task = cart_task(previous=Snapshot.of({CART: CART_TEXT.replace("int price :", "int cost :")}))
    assert "`for (int cost : prices) {` became `for (int price : prices) {`" in prompt_for(task).user


@pytest.mark.parametrize(
    ("path", "linked", "is_told"),
    [
        ("src/main/java/Old.java", False, True),
        ("src/main/java/Old.java", True, False),
        ("notes/Old.java", False, False),
    ],
)
def test_only_the_edits_of_sources_are_told(path, linked, is_told):
    previous = Snapshot.of({CART: CART_TEXT, path: "class Old { int rebate; }"})
    previous.files[path] = replace(previous.files[path], linked=linked)
    assert ("rebate" in prompt_for(cart_task(previous=previous)).user) is is_told


def test_what_the_test_ran_is_shown_by_file_with_its_fields_and_the_values_at_a_hint():
    path = path_of(FILES, "LendingService")
    lines, names = (
        Lines(FILES[path]),
        [m for m in Sources(fine_task(), Java()).members(path) if not m.is_value],
    )
    ran = {(path, lines.line_of(region.span.end)): 1.0 for region in names[2:4]}
    hint = Location(path, Span(names[2].span.end, names[2].span.end), suspect=True, values=("days = 3",))
    user = prompt_for(fine_task(ran=ran, related=(hint,))).user
    [code] = re.findall(rf"(?s){path}, in parts[^\n]*\n```java\n(.*?)```", user)
    assert "class LendingService {" in code and code.endswith("\n}\n") and "private final " in code
    assert all(FILES[path][r.span.start : r.span.end] in code for r in names[2:4])
    assert "Values there: days = 3" in user


def test_values_keep_their_line_breaks_and_show_where_they_differ():
    page = "<p>one</p>\n" * 200
    failure = Problem(Category.TEST, "differ", expected=page + "a\r\nb", actual=page + "a\nb")
    expected, actual = values(failure)
    assert expected.endswith('a\\r\\nb"') and actual.endswith('a\\nb"') and len(actual) < 600


def test_signatures_hold_no_documentation():
    code = "enum Unit {\n  /** Small. */ CENT;\n  @Deprecated /** Old. */ int of(/* any */ int a) { return a; }\n}"
    shown = Java().signatures(code, private=False)
    assert "int of(" in shown and "/*" not in shown
