from dataclasses import replace

import pytest

from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models import ModelInfo, Reply, ScriptedProvider
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.models.settings import ModelSettings
from tests.models.fake_server import openai_reply, serving
from tests.models.tasks import FIXED_TOTAL, cart_task, failing_task, fenced, proposals

WRONG = FIXED_TOTAL.replace("+= price", "+= prices")


async def talk(task, provider, **settings):
    """As the loop does when no draft compiles. Gives the proposals, and the notes."""
    attempts, notes = [], []
    task = replace(task, attempts=attempts, note=notes.append)
    proposer = ModelProposer(ModelSettings(**settings), provider, Java())
    with proposer.showing_usage(lambda note: notes.append(note.message)):
        async for proposal in proposer.propose(task):
            if isinstance(proposal, Candidate):
                error = replace(
                    task.target, message="bad operand types\n  first type: int\n  second type: List"
                )
                after = replace(task.report, snapshot=proposal.patch.apply(task.snapshot), problems=(error,))
                attempts.append(Attempt("model", proposal, AttemptStatus.BUILD_FAILED, (), 0, after))
            else:
                attempts.append(Attempt("model", proposal, proposal.status, proposal.reasons, 0))
    return [attempt.proposal for attempt in attempts], notes


async def test_each_result_is_the_next_turn_and_keeps_its_line_breaks():
    provider = ScriptedProvider([f"<think>Hm.</think>{WRONG}", "No.", FIXED_TOTAL])
    await talk(cart_task(), provider)
    first, draft, result, prose, refusal = provider.requests[2].turns
    assert (first, draft, prose) == (provider.requests[0].user, WRONG, "No.")
    assert "Cart.java:23: bad operand types\n    first type: int\n    second type: List\n" in result
    assert "In: sum += prices;" in result and "holds no Java code" in refusal
    assert [turn["role"] for turn in provider.requests[1].conversation] == [
        "system",
        "user",
        "assistant",
        "user",
    ]


async def test_a_provider_that_knows_one_message_gets_every_turn_in_it():
    provider = ScriptedProvider([WRONG, FIXED_TOTAL])
    await talk(cart_task(), provider)
    request = provider.requests[1]
    assert request.messages == [
        {"role": "system", "content": request.system},
        {"role": "user", "content": request.user},
    ]
    assert all(turn in request.user for turn in request.turns)


async def test_a_long_conversation_stays_within_the_window_and_keeps_the_last_result():
    class Small(ScriptedProvider):
        async def describe(self):
            return ModelInfo(window=1300)

    provider = Small([f"{'Well. ' * size}\n{fenced(WRONG)}" for size in (50, 50, 50, 900, 1)])
    await talk(cart_task(), provider, attempts=5)
    for request in provider.requests[1:]:
        assert estimate_tokens(request.system + request.user) + request.max_tokens <= 1300
        assert "bad operand types" in request.turns[-1]


@pytest.mark.parametrize(
    ("bound", "words"),
    [
        ({"max_model_requests": 2}, "2 requests. `max_model_requests`"),
        ({"max_model_tokens": 2700}, "2,700 tokens"),
    ],
)
async def test_a_repair_keeps_to_its_bounds_and_shows_what_it_used(bound, words):
    provider = ScriptedProvider([Reply(WRONG, tokens=(900, 100))] * 9)
    drafts, notes = await talk(cart_task(), provider, attempts=9, **bound)
    assert len(drafts) == 2 and words in notes[0]
    assert notes[1] == "The model answered 2 requests: it read 1,800 tokens and wrote 200."


async def test_thinking_that_is_cut_off_gets_twice_the_room_whatever_window_is_assumed():
    async with serving(openai_reply("", "length")) as server:
        await proposals(cart_task(), **server.settings("openai"))
    assert [seen.body["max_tokens"] // 6000 for seen in server.chats] == [1, 2, 4]


async def test_a_draft_that_answers_the_tests_own_input_is_a_guess():
    files = {
        "src/main/java/Tax.java": "class Tax {\n    static int on(int n) {\n        return n / 3;\n    }\n}\n",
        "src/test/java/TaxTest.java": "class TaxTest { void t() { assertEquals(19, Tax.on(95)); } }",
    }
    drafts = [
        f"static int on(int n) {{ {body} }}"
        for body in ("if (n == 95) return 19; return n / 3;", "return n / 5;")
    ]
    guess, fix = await proposals(
        failing_task(files, "TaxTest", "t", "Tax.on", expected="19"), ScriptedProvider(drafts)
    )
    assert "own input 95" in guess.confidence.doubt and not fix.confidence.doubt


@pytest.mark.parametrize(("test_is_old", "doubt"), [(True, "your change to `net`"), (False, "")])
async def test_a_draft_that_cancels_the_users_edit_further_down_is_a_guess(test_is_old, doubt):
    main, test = "src/main/java/Tax.java", "src/test/java/TaxTest.java"
    net, due = "int net(int n) {\n  return n %s;\n}", "int due(int n) {\n  return net(n) %s;\n}"
    text = f"class Tax {{\n{net}\n{due}\n}}\n"
    files = {main: text % ("- 2", "+ 5"), test: "class TaxTest { void t() { check(new Tax().due(9)); } }"}
    before = {main: text % ("- 1", "+ 5"), test: files[test] if test_is_old else ""}
    task = failing_task(files, "TaxTest", "t", "check", ran={(main, 2): 1.0, (main, 5): 0.2})
    provider = ScriptedProvider([due % "+ 6", net % "- 1"])
    further_down, at_the_cause = await proposals(replace(task, previous=Snapshot.of(before)), provider)
    assert doubt in further_down.confidence.doubt and bool(further_down.confidence.doubt) is test_is_old
    assert not at_the_cause.confidence.doubt
