"""A draft's tools and the conversation around them, with a compiler that only looks for a word."""

import asyncio
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core import layout
from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate, Task
from compileloop_lsp.core.line_facts import Values
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models import ModelInfo, Reply, ScriptedProvider
from compileloop_lsp.models.briefing import briefing
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.draft.masked import Masked
from compileloop_lsp.models.draft.tools import answer, tools_for
from compileloop_lsp.models.feedback import earlier_attempts, error_text
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.models.provider import ToolCall, ToolsRefusedError
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.models.usage import tokens_in
from compileloop_lsp.verdict.policy import Policy
from tests.models.tasks import CART, CART_TEST, CART_TEXT, FIXED_CART, FIXED_TOTAL, LAYOUT, fenced, span_of
from tests.support import maven

SETTINGS, PAGE = "src/main/resources/application.properties", "src/test/resources/page.html"
PASSWORD = "plumcake"
SETUP = layout.TestSetup(
    resource_roots=("src/test/resources", "src/main/resources", ""),
    main_resource_roots=("src/main/resources", ""),
)
MODULE = replace(LAYOUT.modules[0], test_setup=SETUP, build_file="pom.xml", address="demo:demo:1")
FILES = {
    CART: CART_TEXT,
    CART_TEST: "class CartTest {}\n",
    SETTINGS: f"tax=7\ndb.password={PASSWORD}\nunit=cent\n",
    PAGE: "<p>7</p>\n",
    "src/main/resources/credentials.json": f'["{PASSWORD}"]',
    "src/main/resources/logo.png": "\0PNG",
    "pom.xml": maven.pom(),
    ".env": f"X={PASSWORD}",
    "notes.txt": PASSWORD,
}


def call(tool, **arguments):
    return ToolCall(tool, arguments)


FIX = call("replace", path="Cart.java", old="+= cost", new="+= price")
FINISH = call("finish", reason="It was renamed. So use `price`. A third sentence.", undecided="Is tax due?")


class Bench:
    language, edits_build = Java(), True
    with_build_edits = staticmethod(Poms().with_dependencies)
    declared_libraries = staticmethod(Poms().declared)

    def is_build_file(self, path):
        return path == "pom.xml"

    async def compile(self, snapshot, layout):
        return errors_in(snapshot)

    async def uses(self, snapshot, layout, paths):
        return {}

    async def layout_of(self, snapshot):
        return None


def errors_in(snapshot):
    return tuple(
        Problem(Category.COMPILE, f"cannot find {found[0]}", path, Span(*found.span()))
        for path in snapshot.files
        if path.endswith(".java")
        for found in re.finditer(r"\bcosts?\b", snapshot.text(path))
    )


def draft_of(files=FILES, previous=None, **allowed):
    snapshot = Snapshot.of(files)
    report = Report(snapshot, Outcome.FAILED, errors_in(snapshot), layout=layout.Layout((MODULE,)))
    task = Task(report, report.errors[0], previous=previous and Snapshot.of(previous), **allowed)
    return Draft(task, Bench(), Policy(**allowed))


async def said(draft, *calls):
    return [each.text for each in await answer(draft, calls)]


async def talk(provider, draft=None, **settings):
    """Every candidate is rejected. Gives the proposals, and the steps and notes that the user saw."""
    attempts, seen = [], []
    task = replace((draft or draft_of()).task, attempts=attempts, note=seen.append, progress=seen.append)
    proposer = ModelProposer(
        ModelSettings(**settings), provider, Java(), open_draft=lambda own: Draft(own, Bench(), Policy())
    )
    async for proposal in proposer.propose(task):
        attempts.append(Attempt("model", proposal, AttemptStatus.REGRESSED, ("CartTest.sums fails",), 0))
    return [attempt.proposal for attempt in attempts], seen


async def test_files_are_changed_created_moved_and_deleted_and_the_last_edit_has_the_errors():
    draft, new = draft_of({**FILES, CART: CART_TEXT.replace("\n", "\r\n")}), CART.replace("Cart", "Tax")
    answers = await said(
        draft,
        call("replace", path="Cart.java", old="List;\n\n/**", new="List;\nimport a.B;\n\n/**"),
        call("create", path=new, text="class Tax {\n  int a = costs;\n}\n"),
        call("move", path=SETTINGS, to="src/main/resources/shop.properties"),
        call("read", path="Cart.java", member="total"),
    )
    assert answers[:2] == ["Replaced.", "Created."] and "2 compile errors" in answers[2]
    assert "24|sum += cost;" in answers[2] and "19|    /** In cents. */" in answers[3]
    assert all("\n" not in draft.snapshot.text(path).replace("\r\n", "") for path in (CART, new))
    assert (await said(draft, call("delete", path="Tax.java"), FIX))[1] == "Replaced.\nNo compile errors."
    assert [file.operation for file in draft.patch.files] == ["change", "move"]


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (call("replace", path="Cart.java", old="prices.add", new="x"), "occurs on lines 11, 15"),
        (call("replace", path="Cart.java", old="int sum=0;", new="x"), "20|        int sum = 0;"),
        (call("replace", path="Cart.java", old="", new="x"), "`old`: String should have at least 1"),
        (call("replace", file="Cart.java"), "It takes path, old, new, all"),
        (call("replace", path="pom.xml", old="17", new="8", all=True), "is a build file"),
        (call("replace", path=PAGE, old="7", new="8"), "test data may change only with"),
        (call("delete", path="CartTest.java"), "tests may change only with"),
        (call("create", path=CART, text="class Cart {}"), "exists"),
        (call("create", path="src/main/java/../../../../X.java", text="x"), "leave the project"),
        (call("create", path="/tmp/X.java", text="x"), "absolute"),
        (call("create", path="run.txt", text="x"), "and resources, may change"),
        (call("create", path="src/main/resources/junit-platform.properties", text="x"), "never change"),
        (call("create", path="src/main/resources/a.txt", text="\ud800"), "control characters"),
        (call("move", path="Cart.java", to=".git/hooks/Cart.java"), "hidden"),
        (call("move", path="pom.xml", to="src/main/resources/pom.txt"), "may change"),
        (call("replace", path=SETTINGS, old="tax=7", new="tax=[hidden: db.password]"), "neither written"),
        (call("replace", path=SETTINGS, old="db.password]", new="x]"), "neither written"),
        (call("move", path=SETTINGS, to="src/main/java/A.java"), "the file that hides it"),
        (call("read", path="Cart.java", from_line=900), "has 29 lines"),
        (call("edit_build", kind="property", name="a.version", value="1"), "no such tool"),
        (ToolCall("read", flaw="the arguments are not JSON"), "not JSON"),
    ],
)
async def test_a_bad_call_gets_its_cause_and_changes_nothing(bad, why):
    draft = draft_of()
    [told] = await answer(draft, [bad])
    assert told.is_error and why in told.text and not draft.patch


async def test_no_answer_tells_a_secret_and_an_edit_beside_one_keeps_it():
    draft = draft_of(previous={**FILES, SETTINGS: "tax=6\ndb.password=oldapple\nunit=cent\n", ".env": "X=1"})
    told = await said(
        draft,
        *(call("read", path=path) for path in (*FILES, "../outside.txt")),
        call("search", text="plum"),
        call("search", text="password=p"),
        call("replace", path=SETTINGS, old="=plum", new="=x"),
    )
    first = await briefing(draft_of(previous={**FILES, SETTINGS: "tax=6\ndb.password=oldapple\n"}))
    assert "-tax=6\n" in first and not re.search("plum|oldapple|PNG", "".join([first, *told]))
    assert told[-3:-1] == ["Nothing found."] * 2 and "does not occur" in told[-1]
    old = "tax=7\ndb.password=[hidden: db.password]\nunit=cent"
    await said(
        draft, call("replace", path=SETTINGS, old=old, new=old.replace("7", "19").replace("cent", "euro"))
    )
    assert draft.snapshot.text(SETTINGS) == f"tax=19\ndb.password={PASSWORD}\nunit=euro\n"


async def test_a_link_is_never_read():
    draft = draft_of()
    draft.snapshot.files[PAGE] = replace(File.of(b"elsewhere"), linked=True)
    assert "no source, resource or build file" in (await said(draft, call("read", path=PAGE)))[0]
    assert PAGE not in draft.for_an_agent().files


@given(st.lists(st.text("ab \n", min_size=1, max_size=6), min_size=2, max_size=4), st.data())
def test_an_edit_of_what_is_shown_changes_the_same_text_in_the_real_file(parts, data):
    secret, mask = "KEY\nKEY", "[hidden: key]"
    at = data.draw(st.integers(0, len(parts) - 1))
    start = len(mask.join([*parts[:at], ""]))
    new = data.draw(st.text("xy\n", max_size=4))
    assume(new != parts[at])
    text = secret.join(parts)
    file = Masked(text, [(Span(*found.span()), mask) for found in re.finditer(secret, text)])
    edited = file.replaced([Span(start, start + len(parts[at]))], new)
    assert edited == secret.join([*parts[:at], new, *parts[at + 1 :]])
    assert file.shown_offset(len(secret.join([*parts[:at], ""]))) == start


async def test_leave_opens_test_data_and_typed_edits_of_the_build():
    draft = draft_of(allow_test_changes=True, allow_build_changes=True)
    assert "edit_build" in [tool.name for tool in tools_for(draft)]
    told = await said(
        draft,
        call("replace", path=PAGE, old="7", new="8"),
        call("edit_build", kind="add", name="g:a", value="1</version>"),
        call("edit_build", kind="version", name="org.junit.jupiter:junit-jupiter", value="5.12.0"),
    )
    assert "not a valid dependency" in told[1] and "<version>5.12.0</version>" in told[2]
    candidate = draft.candidate("Why.")
    assert candidate.patch.paths == ("pom.xml", PAGE) and len(candidate.dependencies) == 1
    draft.take({CART: FIXED_CART, "pom.xml": draft.snapshot.text("pom.xml")})
    assert draft.patch.paths == ("pom.xml", CART) and draft.build_edits
    draft.take({"pom.xml": "<project/>"})
    assert not draft.build_edits  # so the policy sees free text


async def test_a_grammar_can_be_edited_but_no_other_schema():
    grammar, schema = "src/main/antlr4/Cart.g4", "src/main/xsd/cart.xsd"
    draft = draft_of({**FILES, grammar: "cart: item;\n", schema: "<schema/>"})
    assert not draft.may_read(schema)
    [told] = await answer(draft, [call("replace", path="Cart.g4", old="item", new="item+")])
    assert not told.is_error and draft.patch.paths == (grammar,)


async def test_a_library_that_the_user_removed_cannot_be_put_back():
    gone = "<dependency><groupId>g</groupId><artifactId>gone</artifactId></dependency>"
    pom = FILES["pom.xml"].replace("<dependencies>", f"<dependencies>{gone}", 1)
    draft = draft_of(previous={**FILES, "pom.xml": pom}, allow_build_changes=True)
    [told] = await answer(draft, [call("edit_build", kind="add", name="fork:gone", value="1")])
    assert told.is_error and "undoes the user's change" in told.text and not draft.patch


async def test_the_first_prompt_holds_a_deleted_class_and_its_caller_but_no_licence():
    gone = CART.replace("Cart", "Rates")
    text = "/* Copyright Shop. */\npackage shop;\nclass Rates { static int cost = 41; }\n"
    first = await briefing(draft_of(previous={**FILES, gone: text}))
    assert "-class Rates { static int cost = 41; }" in first and "Copyright" not in first
    assert "19|    public int total() {" in first and "3|import java.util.ArrayList;" in first


async def test_a_reply_that_edits_and_finishes_is_the_only_request():
    provider = ScriptedProvider([[FINISH, FIX]])
    [candidate], seen = await talk(provider, attempts=1)
    assert candidate.patch.change(CART).after == FIXED_CART and len(provider.requests) == 1
    assert (candidate.reason, candidate.undecided) == ("It was renamed. So use `price`.", ("Is tax due?",))
    assert (
        seen == ["Asking the model", "Editing Cart.java"]
        and "> replace" in candidate.artifacts["conversation.txt"]
    )


async def test_a_failed_call_and_a_compile_error_hold_the_finish_back_and_a_rejection_is_the_next_turn():
    half = call("replace", path="Cart.java", old="+= cost", new="+= costs")
    rest = call("replace", path="Cart.java", old="costs", new="price")
    provider = ScriptedProvider([[rest, FINISH], [half, FINISH], [rest, FINISH], "The test is wrong."])
    [candidate], seen = await talk(provider)
    first, second, third = provider.requests[-1].history
    assert "another call failed" in first.results[1] and "compile errors are left" in second.results[1]
    assert "CartTest.sums fails" in third.answer and candidate.patch.change(CART).after == FIXED_CART
    assert seen[-1] == "The model left its rejected patch as it was: The test is wrong."


async def test_a_model_that_may_not_edit_the_tests_leaves_that_edit_for_the_policy_to_explain():
    edit = call("replace", path=PAGE, old="7", new="8")
    [candidate], _ = await talk(ScriptedProvider([edit, FINISH]))
    assert candidate.patch.paths == (PAGE,)


@pytest.mark.parametrize(
    ("script", "requests"),
    [([fenced(FIXED_TOTAL)], 1), ([ToolsRefusedError("no"), FIXED_TOTAL], 2), ([FIXED_TOTAL], 1)],
)
async def test_a_model_that_makes_no_use_of_tools_gets_the_code_format(script, requests):
    provider = ScriptedProvider(script, takes_tools=True)
    [candidate], _ = await talk(provider, attempts=1)
    assert "sum += price;" in candidate.patch.change(CART).after
    assert [bool(request.tools) for request in provider.requests] == [True, False][:requests]


async def test_a_long_conversation_keeps_to_the_window_and_the_bounds():
    class Small(ScriptedProvider):
        async def describe(self):
            return ModelInfo(window=4000, takes_tools=True)

    provider = Small([Reply("", "it was cut off"), *[call("read", path="Cart.java")] * 20])
    proposals, seen = await talk(provider, max_model_requests=12)
    assert all(tokens_in(request) + request.max_tokens <= 4000 for request in provider.requests)
    last = provider.requests[-1].history[-1]
    assert "public class Cart" in last.results[0] and "last reply" in last.answer
    assert "12 requests" in seen[-1] and [each.status for each in proposals] == ["INVALID_RESPONSE"]


@pytest.mark.parametrize(("longest_reply", "is_sent"), [(64_000, True), (None, False)])
async def test_long_answers_are_left_out_only_for_a_window_that_is_known(longest_reply, is_sent):
    class Small(ScriptedProvider):
        async def describe(self):
            return ModelInfo(window=4000, longest_reply=longest_reply, takes_tools=True)

    draft = draft_of({**FILES, SETTINGS: "".join(f"key{n}=some long value\n" for n in range(600))})
    provider = Small([call("read", path=SETTINGS), "I give up."])
    await talk(provider, draft, attempts=1)
    assert ("key7=" in provider.requests[1].history[0].results[0]) == is_sent


async def test_an_import_that_a_reply_in_code_makes_stale_goes():
    text = CART_TEXT.replace(
        "import java.util.List;", "import java.util.List;\nimport a.Old;\nimport a.Idle;"
    )
    draft = draft_of({**FILES, CART: text.replace("+= cost", "+= Old.cost")})
    [candidate], _ = await talk(ScriptedProvider([FIXED_TOTAL]), draft)
    assert candidate.patch.change(CART).after == text.replace("import a.Old;\n", "").replace(
        "cost;", "price;"
    )


async def test_a_model_that_gave_up_is_not_asked_about_each_error_of_the_same_breakage():
    provider, task = ScriptedProvider([FINISH] * 2), draft_of().task
    proposer = ModelProposer(ModelSettings(), provider, Java(), open_draft=lambda own: draft_of())
    assert [len([each async for each in proposer.propose(task)]) for _ in range(2)] == [1, 0]
    assert len(provider.requests) == 1


async def test_cancelling_stops_a_tool_and_no_further_request_is_sent(monkeypatch):
    began, provider = asyncio.Event(), ScriptedProvider([call("library_class", name="List"), FINISH])

    async def endless(bench, layout, name):
        began.set()
        await asyncio.Future()

    monkeypatch.setattr(Bench, "library_class", endless, raising=False)
    running = asyncio.create_task(talk(provider))
    await began.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert len(provider.requests) == 1


def test_an_agents_copy_holds_no_credentials_and_its_edits_keep_them():
    stores = ("gradle.properties", ".mvn/ci-settings.xml", ".npmrc", "secrets/db.txt", "conf/server.pem")
    settings = f"db.password={PASSWORD}\ntax=7\ndb.password=pearpie\n"
    files = {**FILES, **dict.fromkeys(stores, PASSWORD), SETTINGS: settings, "notes.txt": ""}
    draft = draft_of({**files, CART.replace("Cart", "Password"): "class Password {}"})
    given = draft.for_an_agent()
    assert not re.search("plum|pear", "".join(map(given.text, given.files)))
    assert {CART, CART.replace("Cart", "Password"), PAGE, "pom.xml"} <= given.files.keys()
    for tax in ("=19", "=21"):
        draft.take({SETTINGS: given.text(SETTINGS).replace("=7", tax)})
        assert draft.snapshot.text(SETTINGS) == settings.replace("=7", tax)
        assert "plum" not in draft.for_an_agent().text(SETTINGS)


@pytest.mark.parametrize("path", [CART, CART_TEST, "README.md", "deploy.sh"])
def test_an_agent_sees_no_key_in_any_text_and_an_edit_beside_one_keeps_it(path):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    text = f'class Cart {{\n  int tax = 7; String key = "{key}";\n}}\n'
    text += FILES.get(path, "")
    draft = draft_of({**FILES, path: text})
    given = draft.for_an_agent().text(path)
    assert key not in given
    draft.take({path: given.replace("tax = 7", "tax = 19")})
    assert draft.snapshot.text(path) == text.replace("tax = 7", "tax = 19")


def test_an_agents_copy_holds_nothing_that_is_not_masked():
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    draft = draft_of({**FILES, "shop.db": f"\0 {key} ", "dump.sql": f"{key} ".ljust(2 * 1024**2 + 1)})
    draft.snapshot.files[CART_TEST] = File.of(f'class CartTest {{ String a = "{key}"; }}'.encode("utf-16"))
    given = draft.for_an_agent()
    assert [path for path in given.files if key in given.text(path)] == []
    assert "class CartTest" in given.text(CART_TEST)


@pytest.mark.parametrize("reply_format", ["tools", "code", "diff"])
async def test_no_prompt_holds_a_secret_that_only_the_files_before_the_change_tell(reply_format):
    key = "q7Xv2LmP9sKd4RtZ8bNw"
    before = {**FILES, ".env": f"SHOP_KEY={key}", CART: FIXED_CART.replace("No tax yet.", key)}
    provider = ScriptedProvider(["No."])
    await talk(provider, draft_of(previous=before), reply_format=reply_format, attempts=1)
    assert key not in provider.requests[0].user and "[hidden: SHOP_KEY]" in provider.requests[0].user


def test_no_error_and_no_earlier_attempt_quotes_a_linked_source():
    task = draft_of().task
    patch = Patch.from_texts(task.snapshot, {CART: FIXED_CART})
    attempt = Attempt("rule", Candidate(patch, "Rename"), AttemptStatus.POLICY_REJECTED, ("it is a link",), 0)
    task = replace(task, attempts=[attempt])

    def quotes():
        return [
            "the whole price" in text
            for text in (error_text(task.target, task.report), earlier_attempts(task))
        ]

    assert quotes() == [True, True]
    task.snapshot.files[CART] = replace(task.snapshot.files[CART], linked=True)
    assert quotes() == [False, False]


HELPER = CART.replace("Cart", "Helper")
PROPERTIES = "<skip>false</skip><least>0.8</least><lib.version>2</lib.version><db.password>1234</db.password>"
WITH_SWITCHES = {**FILES, "pom.xml": f"<project><properties>{PROPERTIES}</properties></project>"}


@pytest.mark.parametrize(
    ("edit", "doubt"),
    [
        (call("edit_build", kind="property", name="lib.version", value="3"), ""),
        (call("edit_build", kind="property", name="skip", value="true"), "it sets skip=true"),
        (call("edit_build", kind="property", name="least", value="0.1"), "it sets least=0.1"),
        (call("replace", path=PAGE, old="</p>", new="</p><br>"), "the tests' data in page.html"),
        (call("move", path=PAGE, to=PAGE.replace("page", "cart")), ""),
        (call("delete", path=SETTINGS), "it deletes application.properties"),
    ],
)
async def test_what_a_build_cannot_vouch_for_is_a_guess(edit, doubt):
    draft = draft_of(WITH_SWITCHES, allow_test_changes=True, allow_build_changes=True)
    [told] = await answer(draft, [edit])
    confidence = draft.candidate("Why.").confidence
    assert not told.is_error and doubt in confidence.doubt and confidence.is_guess == bool(doubt)


async def test_a_password_cannot_be_guessed_through_the_build_nor_a_check_be_edited_as_a_resource():
    draft = draft_of(WITH_SWITCHES, allow_build_changes=True)
    guesses = [call("edit_build", kind="property", name="db.password", value=pin) for pin in ("1234", "1")]
    checks = ("checkstyle-suppressions.xml", "archunit_ignore_patterns.txt")
    files = [call("create", path=f"src/main/resources/{name}", text=".*") for name in checks]
    right, wrong, *_ = await said(draft, *guesses, *files)
    assert right == wrong and not draft.patch


async def test_taking_back_the_users_upgrade_is_a_guess():
    def with_junit(version):
        library = layout.Dependency("org.junit.jupiter", "junit-jupiter", version, "test", "junit.jar")
        return layout.Layout((replace(MODULE, dependencies=(library,)),))

    task = draft_of(allow_build_changes=True).task
    task = replace(task, report=replace(task.report, layout=with_junit("6")), previous_layout=with_junit("5"))
    draft = Draft(task, Bench(), Policy(allow_build_changes=True))
    await said(draft, call("edit_build", kind="version", name="org.junit.jupiter:junit-jupiter", value="5"))
    assert "takes back your change of org.junit.jupiter:junit-jupiter" in draft.candidate("").confidence.doubt


@pytest.mark.parametrize(
    ("before", "now", "is_guess"), [(True, False, False), (False, False, True), (True, True, True)]
)
async def test_a_deletion_is_no_guess_where_the_user_took_away_the_last_use(before, now, is_guess):
    def files(is_used):
        return {**FILES, HELPER: "class Helper { int a = cost; }", CART: CART_TEXT + "// Helper\n" * is_used}

    draft = draft_of(files(now), files(before))
    await said(draft, call("delete", path=HELPER))
    assert draft.candidate("Why.").confidence.is_guess == is_guess


async def test_a_rules_guess_reaches_the_model_as_a_hint_however_many_attempts_follow_it():
    draft = draft_of()
    await said(draft, FIX)
    guess = Attempt("rules", draft.candidate(""), AttemptStatus.GUESS, ("two names fit",), 0)
    failure = replace(guess, status=AttemptStatus.BUILD_FAILED, reasons=("no",))
    task = replace(draft.task, attempts=[guess, *[failure] * 4])
    hints, _, _ = (await briefing(Draft(task, Bench(), Policy()))).partition("These attempts failed")
    assert re.search(r"Hints from built-in repair.*\n.*\+= price.*\n.*two names fit", hints)


async def test_a_key_in_a_long_line_is_not_cut_in_two_before_it_is_masked():
    key = "Zq7Kx9Wv2Jp4Hy8Tb3Nc6Rm5Lf1Gd0Qw" * 8
    draft = draft_of()
    patch = Patch.from_texts(draft.snapshot, {CART: f'String token = "{key}";\n{CART_TEXT}'})
    tried = Attempt("rule", Candidate(patch, "Add it"), AttemptStatus.BUILD_FAILED, (), 0)
    first = await briefing(Draft(replace(draft.task, attempts=[tried]), Bench(), Policy()))
    assert 'String token = " [and 258 more characters]' in first
    assert key[:10] not in first


async def test_an_error_of_the_build_comes_with_its_plugin_and_without_a_secret():
    plugin = (
        "    <plugin>\n      <artifactId>packer</artifactId>\n\n      <configuration>\n"
        f"        <level>9</level>\n        <password>{PASSWORD}</password>\n      </configuration>\n    </plugin>\n"
    )
    pom = f"<project>\n  <plugins>\n{plugin}    <plugin>other</plugin>\n  </plugins>\n</project>\n"
    report = draft_of({**FILES, "pom.xml": pom}).task.report
    error = Problem(Category.BUILD, "packer failed", "pom.xml", span_of(pom, "packer"))
    first = await briefing(Draft(Task(replace(report, problems=(error,)), error), Bench(), Policy()))
    assert "pom.xml\n3|    <plugin>\n" in first and "7|        <level>9</level>" in first
    assert "10|    </plugin>" in first and "other" not in first and PASSWORD not in first


@pytest.mark.parametrize(
    ("test", "told"),
    [(None, "No test runs that line."), ("CartTest.sums", "CartTest.sums shows no value on that line.")],
)
async def test_a_line_without_values_blames_no_test(test, told):
    async def values_at(*question):
        return Values(test)

    draft = draft_of()
    draft.bench.line_facts = SimpleNamespace(values_at=values_at)
    assert await said(draft, call("values_at", path="Cart.java", line=3)) == [told]
