import json
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.hunks import MAX_DRIFT
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models.doubt import doubt_of
from compileloop_lsp.models.replies.diff_format import patch_from_diff, read_diff_reply
from compileloop_lsp.models.replies.dropped import refuse_dropped_logic
from compileloop_lsp.models.replies.refusal import RefusedReplyError
from compileloop_lsp.models.sources import Sources
from tests.models.tasks import CART, CART_TEST, CART_TEXT, FIX_DIFF, FIXED_CART, cart_task, diff_reply

HEADER = f"--- a/{CART}\n+++ b/{CART}\n"
GIT = f"diff --git a/{CART} b/{CART}\n"
OTHER = "src/main/java/shop/Other.java"


def applied(diff, text=CART_TEXT):
    return patch_from_diff(diff, cart_task(text, at="")).change(CART).after


def refusal(diff, task=None):
    with pytest.raises(RefusedReplyError) as caught:
        patch_from_diff(diff, task or cart_task())
    return caught.value


def new_file(path):
    return f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+class Other {{}}\n"


def test_the_object_is_read_with_its_assumptions():
    reply = read_diff_reply("\n " + diff_reply(FIX_DIFF, assumptions=["cents"]) + "\r\n")
    assert (reply.summary, reply.diff, reply.assumptions) == ("Use the price", FIX_DIFF, ["cents"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        (f"```json\n{diff_reply(FIX_DIFF)}\n```", "code fence"),
        (f"Here you are: {diff_reply(FIX_DIFF)}", "line 1, column 1"),
        (diff_reply(FIX_DIFF) * 2, "extra data"),
        (diff_reply(FIX_DIFF)[:-9], "unterminated string"),
        (FIX_DIFF, "bare diff"),
        (f"[{diff_reply(FIX_DIFF)}]", "one JSON object"),
        (diff_reply(FIX_DIFF, confidence=1), 'field "confidence"'),
        (diff_reply(FIX_DIFF, assumptions="none"), 'field "assumptions"'),
        (diff_reply(FIX_DIFF, assumptions=[1]), 'field "assumptions"'),
        (diff_reply(FIX_DIFF, summary=" "), 'field "summary"'),
        ('{"summary": "x"}', 'field "diff"'),
        ('{"summary": "x", "diff": "a", "diff": "b"}', "twice"),
        ('{"summary": "\\ud800", "diff": "a"}', "Unicode"),
        pytest.param("[" * 100_000, "one JSON object", id="deep"),
    ],
)
def test_anything_but_exactly_the_object_is_invalid(text, reason):
    with pytest.raises(RefusedReplyError, match=reason) as caught:
        read_diff_reply(text)
    assert caught.value.status is AttemptStatus.INVALID_RESPONSE


@pytest.mark.parametrize(
    "diff",
    [
        FIX_DIFF,
        FIX_DIFF.rstrip("\n"),
        FIX_DIFF + "\n\n",
        FIX_DIFF.replace("\n", "\r\n"),
        GIT + "index 83db48f..bf269f4 100644\n" + FIX_DIFF,
        FIX_DIFF.replace(" a/", " ").replace(" b/", " "),
        GIT + FIX_DIFF.replace(" a/", " ").replace(" b/", " "),
        f"diff -u a/{CART} b/{CART}\n" + FIX_DIFF.replace(".java\n", ".java  2026-01-01 10:00:00\n"),
        FIX_DIFF.replace(".java\n", ".java\t2026-01-01 10:00:00.000 +0100\n"),
        FIX_DIFF.replace("@@\n", "@@ public int total() {\n"),
        FIX_DIFF.replace("-22,3 +22,3", "-19,3 +19,3"),
        FIX_DIFF.replace("-22,3 +22,3", "-22,1 +22,1"),
        FIX_DIFF.replace("-22,3 +22,3", "-22,30 +22,30"),
        FIX_DIFF + "\n         return Math.max(0,\n",
    ],
)
def test_spellings_of_one_diff_give_one_result(diff):
    assert applied(diff) == FIXED_CART


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_are_kept(ending):
    assert applied(FIX_DIFF, CART_TEXT.replace("\n", ending)) == FIXED_CART.replace("\n", ending)


def test_mixed_endings_and_form_feeds_stay_as_they_are():
    diff = HEADER + "@@ -1,3 +1,3 @@\n a\fb\n-c\n+C\n d\u2028e\n"
    assert applied(diff, "a\fb\r\nc\nd\u2028e\nf") == "a\fb\r\nC\nd\u2028e\nf"


def test_a_missing_last_line_ending_changes_only_when_the_diff_says_so():
    assert applied(HEADER + "@@ -1 +1,2 @@\n a\n+b\n", "a") == "a\nb"
    assert applied(HEADER + "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n", "a") == "b\n"


def test_a_quoted_path_is_unescaped():
    patch = patch_from_diff(new_file('"b/src/main/java/Caf\\303\\251.java"'), cart_task())
    assert [(c.path, c.before, c.after) for c in patch.changes] == [
        ("src/main/java/Café.java", None, "class Other {}\n")
    ]


def test_a_new_file_needs_no_mode_under_gits_header():
    diff = f"diff --git a/{OTHER} b/{OTHER}\n" + new_file(f"b/{OTHER}")
    assert patch_from_diff(diff, cart_task()).change(OTHER).after == "class Other {}\n"


def test_the_stated_line_chooses_between_equal_places():
    assert applied(HEADER + "@@ -3 +3 @@\n-x\n+y\n", "x\na\nx\n") == "x\na\ny\n"


@pytest.mark.parametrize(
    ("diff", "text", "reason"),
    [
        (FIX_DIFF.replace("cost", "costs"), CART_TEXT, "there is no line"),
        (FIX_DIFF.replace("-            sum", "-\tsum"), CART_TEXT, "white space"),
        (HEADER + "@@ -2 +2 @@\n-x\n+y\n", "x\na\nx\n", "ambiguous: it matches at lines 1, 3"),
        (HEADER + "@@ -2,0 +3 @@\n+y\n", "x\na\nx\n", "no context"),
        (HEADER + "@@ -0,0 +1 @@\n+y\n", "x\n", "no context"),
        (HEADER + "@@ -1 +1 @@\n-x\n+y\n", "\n" * (MAX_DRIFT + 1) + "x\n", "lines away"),
        (HEADER + "@@ -1 +1 @@\n-x\n+y\n@@ -1 +1 @@\n-x\n+z\n", "x\n", "overlap"),
        (FIX_DIFF + FIX_DIFF.replace(CART, OTHER), CART_TEXT, "no such file"),
        (new_file(f"b/{CART}"), CART_TEXT, "it exists"),
    ],
)
def test_a_diff_that_does_not_fit_in_full_is_not_applied(diff, text, reason):
    error = refusal(diff, cart_task(text, at=""))
    assert error.status is AttemptStatus.DID_NOT_APPLY
    assert reason in str(error)


@pytest.mark.parametrize(
    "diff",
    [
        "",
        "Replace cost with price.",
        "Here it is:\n" + FIX_DIFF,
        FIX_DIFF + "That is all.\n",
        FIX_DIFF.replace("         }\n", "}\n-more\n"),
        HEADER,
        HEADER + "@@ ... @@\n-a\n+b\n",
        HEADER + "@@ -1 +1 @@\n package shop;\n",
        HEADER + "@@ -1 +1 @@\n-package shop;\n+package shop;\n",
        FIX_DIFF.removeprefix(HEADER),
        FIX_DIFF + GIT + FIX_DIFF.removeprefix(HEADER),
        f"--- a/{OTHER}\n" + FIX_DIFF,
        "old mode 100644\n" + FIX_DIFF,
        f"diff --git a/{OTHER} b/{OTHER}\n" + FIX_DIFF,
    ],
)
def test_text_that_is_not_all_diff_is_invalid(diff):
    assert refusal(diff).status is AttemptStatus.INVALID_RESPONSE


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        (f"diff --git a/{CART} b/{OTHER}\ncopy from {CART}\ncopy to {OTHER}\n", "copies"),
        (f"--- a/../{CART}\n+++ b/{OTHER}\n", "leave the project"),
        (GIT + "old mode 100644\nnew mode 100755\n" + FIX_DIFF, "mode changes"),
        (f"diff --git a/{OTHER} b/{OTHER}\nnew file mode 100755\n" + new_file(f"b/{OTHER}"), "mode changes"),
        (
            f"diff --git a/{OTHER} b/{OTHER}\nnew file mode 120000\n" + new_file(f"b/{OTHER}"),
            "symbolic links",
        ),
        (GIT + "index 1..2 100644\nGIT binary patch\nliteral 3\nKcmZQ\n\nliteral 0\nHcmV\n", "binary"),
        (f"Binary files a/{CART} and b/{CART} differ\n", "binary"),
        (new_file("/etc/Other.java"), "absolute"),
        (new_file("C:/Other.java"), "absolute"),
        (new_file("b/src/main/java/../../../../Other.java"), "leave the project"),
        pytest.param(new_file(f"b/src/main/java/{'a/' * 600}Other.java"), "more than 1024", id="long"),
        (new_file("b/src/main/java/NUL.java"), "device name"),
        (new_file("b/.github/workflows/ci.yml"), "metadata"),
        (FIX_DIFF.replace(CART, "pom.xml"), "source roots"),
    ],
)
def test_what_the_policy_refuses(diff, reason):
    error = refusal(diff)
    assert error.status is AttemptStatus.POLICY_REJECTED
    assert reason in str(error)


RENAME = f"diff --git a/{CART} b/{OTHER}\nsimilarity index 100%\nrename from {CART}\nrename to {OTHER}\n"
DELETE = f"--- a/{CART}\n+++ /dev/null\n"
EVERY_LINE = "@@ -1,99 +0,0 @@\n" + "".join(f"-{line}" for line in CART_TEXT.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("diff", "texts", "moves"),
    [
        (RENAME, {}, {CART: OTHER}),
        (f"--- a/{CART}\n+++ b/{OTHER}\n", {}, {CART: OTHER}),
        (FIX_DIFF.replace(f"b/{CART}", f"b/{OTHER}"), {OTHER: FIXED_CART}, {CART: OTHER}),
        (RENAME + FIX_DIFF.replace(f"b/{CART}", f"b/{OTHER}"), {OTHER: FIXED_CART}, {CART: OTHER}),
        (f"diff --git a/{OTHER} b/{OTHER}\nnew file mode 100644\n", {OTHER: ""}, {}),
        (DELETE, {CART: None}, {}),
        (new_file(f"b/{OTHER}") + DELETE, {CART: None, OTHER: "class Other {}\n"}, {}),
        (DELETE + EVERY_LINE, {CART: None}, {}),
        (GIT + "deleted file mode 100644\n", {CART: None}, {}),
    ],
)
def test_files_are_moved_and_deleted(diff, texts, moves):
    task = cart_task()
    assert patch_from_diff(diff, task) == Patch.from_texts(task.snapshot, texts, moves)


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        (GIT + f"rename from {CART}\nrename to {OTHER}\n" + FIX_DIFF, "only once"),
        (FIX_DIFF.replace(f"a/{CART}", f"a/{OTHER}"), "it exists"),
        (DELETE + "@@ -1 +0,0 @@\n-package shop;\n", "more lines"),
        (DELETE.replace(CART, OTHER), "no such file"),
        (DELETE + FIX_DIFF, "only once"),
        (RENAME + new_file(f"b/{CART}"), "only once"),
    ],
)
def test_a_move_or_deletion_that_is_not_clear_does_not_apply(diff, reason):
    error = refusal(diff)
    assert (error.status, reason in str(error)) == (AttemptStatus.DID_NOT_APPLY, True)


def test_a_models_deletion_of_main_code_is_a_guess():
    task = cart_task()
    patch, sources = patch_from_diff(DELETE, task), Sources(task, Java())
    refuse_dropped_logic(patch, sources)
    assert doubt_of(patch, sources)


def test_every_violation_is_listed():
    task = cart_task(others={CART_TEST: "class CartTest {}\n"})
    diff = (
        GIT + "old mode 100644\nnew mode 100755\n" + FIX_DIFF
        + "--- a/pom.xml\n+++ b/pom.xml\n@@ -1 +1 @@\n-<project/>\n+<skip/>\n"
        + FIX_DIFF.replace(CART, CART_TEST)
    )  # fmt: skip
    assert [reason.partition(":")[0] for reason in refusal(diff, task).reasons] == [
        CART,
        "pom.xml",
        CART_TEST,
    ]
    assert len(refusal(diff, replace(task, allow_test_changes=True)).reasons) == 2


LINES = st.sampled_from(
    ["a", "b", "}", "", " ", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\", "é😀", "\tx\f", "diff "]
)
TEXTS = st.builds(
    lambda lines, end: "\n".join(lines) + end, st.lists(LINES, max_size=25), st.sampled_from(["", "\n"])
)


@given(TEXTS, TEXTS, st.sampled_from(["\n", "\r\n"]))
def test_any_rendered_diff_gives_its_text_back(before, after, ending):
    assume(before != after and "\n" in before)
    before, after = before.replace("\n", ending), after.replace("\n", ending)
    diff = readable_diff(Patch.from_texts(cart_task(before, at="").snapshot, {CART: after}))
    # Such a pair of lines before a hunk reads as a file's header, and is refused.
    assume("\n+++ b/x" + ending + "@@" not in diff)
    assert applied(diff, before) == after


@given(st.integers(0, 9), st.integers(0, 9), st.integers(1, 50))
def test_no_hunk_header_makes_a_change_go_missing(old_count, new_count, start):
    diff = FIX_DIFF.replace("-22,3 +22,3", f"-{start},{old_count} +{start},{new_count}") + "+        sum++;\n"
    assert applied(diff) == FIXED_CART.replace("price\n        }\n", "price\n        }\n        sum++;\n")


PIECES = st.sampled_from(
    [*(GIT + FIX_DIFF + new_file(OTHER)).split("\n"), "\\ x", "old mode 1", '--- "\\9"', "+++ "]
)


@given(st.lists(PIECES | st.text(max_size=8), max_size=12), st.sampled_from(["", HEADER, FIX_DIFF]))
def test_any_text_gives_a_whole_patch_or_a_refusal(lines, start):
    task, diff = cart_task(), start + "\n".join(lines)
    try:
        patch = patch_from_diff(read_diff_reply(json.dumps({"summary": "s", "diff": diff})).diff, task)
    except RefusedReplyError as error:
        assert error.reasons
    else:
        after = "".join(change.after for change in patch.changes)
        added = [
            line[1:] for line in diff.split("\n") if line.startswith("+") and not line.startswith("+++ ")
        ]
        assert patch.apply(task.snapshot) and all(line.rstrip("\r") in after for line in added)
