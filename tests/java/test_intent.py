"""Where a passing build would hide a change of behaviour, a rule's fix needs more than that."""

from contextlib import aclosing

import pytest

from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from tests.java import test_following, test_rule_examples

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def first(compiler, task):
    async with aclosing(RuleProposer(compiler).propose(task)) as candidates:
        return await anext(candidates)


async def for_code(compiler, code):
    return await first(compiler, await test_rule_examples.task_of(compiler, code + "\n"))


async def for_change(compiler, code):
    return await first(compiler, await test_following.task_of(compiler, code))


def text_of(candidate):
    return "".join(change.after for change in candidate.patch.changes)


@pytest.mark.parametrize(
    "code",
    [
        "int f(int count) { return cuont; }",
        "int f(List<String> all) { return all.length; }",
        "record R(int price) {} int f(R r) { return r.getPrice(); }",
        "record R(String id, String name) {} void g(String id) {} void f(R r) { g(r); }",
        "boolean f(int[] all) { for (int n : all) if (n > 0) return true; }",
    ],
)
async def test_a_slip_needs_no_further_build(compiler, code):
    candidate = await for_code(compiler, code)
    assert (candidate.confidence.doubt, candidate.rivals) == ("", ())


@pytest.mark.parametrize(
    ("code", "blank"),
    [
        ("int f(int subTotal) { return total; }", "? 0 : (subTotal)"),
        ("int f(int weight) { return 2 * height; }", "? 0 : (weight)"),
        ("int f(int rate1) { return rate2; }", "? 0 : (rate1)"),
        (
            "String getMaxValue() { return null; } int f() { return getMinValue().length(); }",
            "? null : (getMaxValue())",
        ),
        ("void sendMailLater() {} void f() { sendMail(); }", "if (false) sendMailLater();"),
        (
            "class B { boolean isAjar() { return true; } } boolean f(B b) { return b.isOpen(); }",
            "(!(b.isAjar()))",
        ),
        ("int f(int a) { int twice = 2 * a; }", "? 0 : (twice)"),
        ("boolean f(List<String> a) { return a.isEmpty() !a.contains(null); }", "(!(a.isEmpty() && !a"),
        ("boolean f(int a) { return a > 0 a < 9; }", "(!(a > 0 && a < 9))"),
        ("int f(int a, int b) { return a b; }", "? 0 : (a "),
        ("int f(int a, int b) { if (a b) return 1; return 2; }", "(!(a"),
        ("int f(double share) { return share; }", "? 0 : ((int) share)"),
        ("record R(String id) {} void g(String label) {} void f(R r) { g(r); }", "? null : (r.id())"),
    ],
)
async def test_what_merely_fits_has_a_rival_without_it(compiler, code, blank):
    candidate = await for_code(compiler, code)
    assert not candidate.confidence.doubt
    assert blank in "".join(map(text_of, candidate.rivals[-1:])), candidate.summary


async def test_two_names_that_are_as_likely_are_rivals(compiler):
    candidate = await for_code(compiler, "int f(int price, int prize) { return prie; }")
    chosen = {text_of(one).partition("return ")[2][:5] for one in (candidate, *candidate.rivals)}
    assert chosen == {"price", "prize"}


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        (
            "int seen; static int f() { return seen; } static int g() { return f(); }",
            "all instances would share",
        ),
        ("Thread f() { System.gc(); }", "may as well be unfinished"),
    ],
)
async def test_a_decision_of_ours_is_a_guess(compiler, code, doubt):
    assert doubt in (await for_code(compiler, code)).confidence.doubt


UNBOXED = """class Shop {{ int keep(«Integer size, int unused¦int size») {{ return 1; }} }}
// file: main/Hall.java
class Hall {{ int f(Shop shop, Integer size) {{ return {}; }} }}
"""


@pytest.mark.parametrize(
    ("call", "is_guess"),
    [
        ("shop.keep(size, 0)", True),
        ("size == null ? 0 : shop.keep(size, 0)", False),
        ("shop.keep(3, 0)", False),
    ],
)
async def test_following_a_parameter_to_a_primitive_is_a_guess_if_a_caller_can_pass_null(
    compiler, call, is_guess
):
    candidate = await for_change(compiler, UNBOXED.format(call))
    doubt = "`size` at Hall.java:1 is now unboxed, which throws if it is null"
    assert candidate.confidence.doubt == (doubt if is_guess else "")


async def test_so_is_following_it_into_an_override(compiler):
    code = """interface Shop { int keep(«Integer¦int» size); }
// file: main/Stall.java
class Stall implements Shop { public int keep(Integer size) { return 1; } }
// file: main/Hall.java
class Hall { int f(Shop shop, java.util.Map<String, Integer> sizes) { return shop.keep(sizes.get("a")); } }
"""
    assert (
        '`sizes.get("a")` at Hall.java:1 is now unboxed'
        in (await for_change(compiler, code)).confidence.doubt
    )


async def test_a_call_that_the_users_change_removed_is_named(compiler):
    code = """class Audit { void record(int sum) {} }
class Shop {
    «private final Audit audit;¦»
    Shop(«Audit audit¦») { «this.audit = audit;¦» }
    void «pay¦charge»(int sum) { «audit.record(sum);¦» System.gc(); }
    void again() { «pay¦charge»(1); }
}
// file: main/Hall.java
class Hall { Shop f(Audit audit) { return new Shop(audit); } }
"""
    candidate = await for_change(compiler, code)
    note = (
        "Your change removes the call `audit.record(…)` from `pay`, and this repair does not bring it back."
    )
    assert candidate.notes == (note,)


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("a || b", "`all.add(2)` is no longer always evaluated."),
        ("b ^ a", "The arguments of `mix` are now evaluated in another order."),
        ("a ^ b", None),
    ],
)
async def test_inlining_names_a_call_that_now_runs_otherwise(compiler, body, note):
    code = f"""class Sums {{ «static boolean mix(boolean a, boolean b) {{ return {body}; }}¦» }}
// file: main/Hall.java
class Hall {{ boolean f(java.util.Set<Integer> all) {{ return Sums.mix(all.add(1), all.add(2)); }} }}
"""
    assert (await for_change(compiler, code)).notes == ((note,) if note else ())


SLEEPER = """public class Changed {{
    {} void rest() {{ «¦Thread.sleep(1);» }}
}}
"""


async def test_an_old_api_gets_no_throws_clause_but_as_a_guess(compiler):
    task = await test_following.task_of(compiler, SLEEPER.format("protected"))
    candidates = [candidate async for candidate in RuleProposer(compiler).propose(task)]
    offer, guess = candidates[0], next(one for one in candidates if one.confidence.is_guess)
    assert "throws" not in text_of(offer)
    assert "rest() throws InterruptedException" in text_of(guess)
    assert guess.confidence.doubt.startswith("it changes the API of `rest`")


async def test_a_new_api_gets_it_with_a_note_and_an_inner_method_without(compiler):
    new = await for_code(compiler, "public class A { public void rest() { Thread.sleep(1); } }")
    inner = await for_change(compiler, SLEEPER.format(""))
    assert all("throws" in text_of(one) and not one.confidence.doubt for one in (new, inner))
    assert new.notes[0].startswith("This changes the API of `rest`")
    assert not inner.notes


async def test_a_return_moves_only_if_a_test_needs_the_code_that_it_cut_off(compiler):
    candidate = await for_code(compiler, "int f(int n) {\n    return n;\n    n++;\n    n *= 2;\n}")
    bodies = [text_of(one).partition("n) {")[2].split() for one in (candidate, *candidate.rivals)]
    assert [" ".join(body) for body in bodies] == ["n++; n *= 2; return n; } }", "return n; } }"]
