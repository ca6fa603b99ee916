"""Gaps, values and covering tests, through real workers."""

import asyncio
from contextlib import aclosing

import pytest

from compileloop_lsp import SettingsError, gaps, repair, verify
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.gaps_asked import find_gaps
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.runs.annotations import annotations
from compileloop_lsp.runs.sarif import sarif
from tests.gaps.shop import BOUNDARY, FIRST, NOT_RUN, SHOP, TAX_TEST, TESTS, commit_all, shop, until
from tests.support.maven import CALC, CALC_TEST, MAIN, TEST, contents, project, write


def messages(found):
    return [gap.message for gap in found]


def test_the_changed_lines_have_their_gaps_in_every_format(tmp_path):
    before = contents(shop(tmp_path))
    result = gaps(tmp_path)
    assert result.model_dump(mode="json")["gaps"] == [
        {
            "file": "shop.py",
            "line": 6,
            "kind": "unnoticed",
            "edit": "    if total > 50:",
            "message": BOUNDARY,
        },
        {"file": "shop.py", "line": 12, "kind": "not_run", "edit": None, "message": NOT_RUN},
    ]
    assert (result.status, contents(tmp_path)) == ("GAPS", before)
    found = sarif(result, "", "pyproject.toml")["runs"][0]["results"]
    assert [(each["ruleId"], each["level"]) for each in found] == [("test-gap", "note")] * 2
    assert list(annotations(result, ""))[1].startswith("::notice file=shop.py,line=6,")


def test_a_verdict_names_gaps_and_stays_verified(tmp_path):
    result = verify(shop(tmp_path), test_gaps=True)
    assert (result.status, messages(result.gaps)) == ("VERIFIED", [BOUNDARY, NOT_RUN]), result.notes


@pytest.mark.slow
def test_a_patch_has_the_gaps_of_its_own_lines(tmp_path):
    patch = "--- a/shop.py\n+++ b/shop.py\n@@ -6 +6 @@\n-    if total >= 50:\n+    if total >= 60:\n"
    result = verify(shop(tmp_path), patch=patch, test_gaps=True)
    assert ([gap.edit for gap in result.gaps], result.notes) == (["    if total > 60:"], [])


def test_a_repair_names_the_gaps_of_its_own_lines(tmp_path):
    result = repair(shop(tmp_path, SHOP.replace(">= 50:", ">= 50")), test_gaps=True)
    assert (result.status, messages(result.gaps)) == ("VERIFIED_CANDIDATE", [BOUNDARY])


def test_nothing_is_said_while_a_test_fails(tmp_path):
    result = gaps(shop(tmp_path, tests=TESTS.replace("== 25", "== 26")))
    assert (result.status, result.gaps) == ("NOT_LOOKED_FOR", [])
    assert "test_tax" in result.message


@pytest.mark.slow
async def test_the_build_tool_runs_only_the_test_that_is_in_the_way(tmp_path):
    untraced = f"import sys\n{TESTS}\n\ndef test_untraced():\n    assert sys.gettrace() is None\n"
    async with aclosing(open_project(shop(tmp_path, tests=untraced))) as opened:
        result = await find_gaps(opened, None, [], print)
        assert "test_untraced" in result.message
        assert not opened.builds.known(await opened.snapshot(), Tests.ALL)


@pytest.mark.slow
def test_what_a_test_checks_through_an_import_or_another_process_is_no_gap(tmp_path):
    tests = f"""{TESTS}

def test_at_the_limit():
    assert AT_THE_LIMIT == 0


def test_refund():
    import subprocess, sys
    subprocess.run([sys.executable, "-c", "import shop; assert shop.refund(5, 2) == 3"], check=True)
"""
    result = gaps(shop(tmp_path, f"{SHOP}\n\nAT_THE_LIMIT = shipping(50)\n", tests))
    assert (result.status, result.gaps, result.notes) == ("NO_GAPS", [], [])


@pytest.mark.parametrize("confine", [True, False])
def test_no_edit_decides_what_is_deleted(tmp_path, confine):
    kept = write(tmp_path / "outside", {"kept": "data"}) / "kept"
    main = f"import os\n\n{FIRST}\n\ndef tidy(path, age):\n    if age > 30:\n        os.remove(path)\n"
    tests = f"""{TAX_TEST}

def test_tidy(tmp_path):
    (tmp_path / "old").touch()
    tidy(tmp_path / "old", 31)
    tidy({str(kept)!r}, 30)
"""
    result = gaps(shop(tmp_path / "shop", main, tests), confine=confine)
    assert (result.gaps, kept.read_text()) == ([], "data")
    assert "might have reached files" in result.notes[0]


def test_a_wrong_file_or_commit_is_refused(tmp_path):
    shop(tmp_path)
    with pytest.raises(SettingsError, match=r"test_shop\.py is no main source"):
        gaps(tmp_path, file="test_shop.py")
    with pytest.raises(SettingsError, match="has the commit nowhere"):
        gaps(tmp_path, base="nowhere")


async def test_a_line_has_its_tests_and_their_values_without_secrets(tmp_path):
    main = f"{SHOP}\n\ndef login(user, password):\n    return len(user + password)\n"
    tests = f"{TESTS}\n\ndef test_login():\n    assert login('ann', 'x' * 9) == 12\n"
    async with aclosing(open_project(shop(tmp_path, main, tests))) as opened:
        facts, disk = opened.line_facts, await opened.snapshot()
        covering = await facts.tests_covering(disk, "shop.py", 5)
        assert ([test.name for test in covering.tests], covering.unknown) == (["test_shipping"], ())
        seen = {each.expression: each.text for each in (await facts.values_at(disk, "shop.py", [15])).values}
        assert seen["user"] == "'ann'"
        assert seen["password"].startswith("[hidden")
        with pytest.raises(SettingsError, match="No test is named test_other"):
            await facts.values_at(disk, "shop.py", [5], "test_other")


async def test_hints_follow_the_text_and_a_dismissal_lasts(tmp_path):
    root, buffers = shop(tmp_path), Buffers()
    async with aclosing(
        LiveProject(open_project(root, test_gaps=True), buffers, lambda update: None)
    ) as live:
        await until(lambda: live.gaps.shown)
        assert messages(live.gaps.shown) == [BOUNDARY, NOT_RUN]

        write(root, {"shop.py": SHOP.replace("paid - fee", "paid - 2 * fee")})  # it affects no test
        await live.read()
        assert messages(live.gaps.shown) == [BOUNDARY]
        live.saved(by_the_user=True)
        await until(lambda: messages(live.gaps.shown) == [BOUNDARY, NOT_RUN])

        buffers.put(root / "shop.py", "# A shop.\n" + SHOP.replace("paid - fee", "paid"))
        live.edited()
        [moved] = live.gaps.shown
        assert (moved.line, live.current.text("shop.py")[moved.span.start : moved.span.end]) == (6, ">=")

        assert live.gaps.dismiss(moved.id)
        assert live.gaps.shown == []

        buffers.put(root / "shop.py", SHOP.replace(">= 50:", "> 49"))
        live.edited()
        await until(lambda: live.problems)
        live.repairs.start(RepairRequest(live.current, next(iter(live.problems.values()))))
        await until(lambda: live.repairs.offer and live.repairs.offer.gaps)
        found = live.repairs.offer.gaps
        assert ([gap.edit for gap in found.found], found.notes) == (["    if total >= 49:"], ())
    assert messages((await asyncio.to_thread(gaps, root)).gaps) == [NOT_RUN]


@pytest.mark.slow
async def test_java_has_gaps_and_values_and_a_test_at_the_boundary_closes_one(tmp_path):
    more = """
    public static int shipping(int total) {
        if (total >= 50) {
            return 0;
        }
        return 5;
    }

    public static int refund(int paid, int fee) {
        return paid - fee;
    }
}
"""
    test = "@Test void ships() { assertEquals(0, Calc.shipping(80)); assertEquals(5, Calc.shipping(10)); }}"
    root, tests = commit_all(project(tmp_path)), CALC_TEST.rstrip()[:-1] + test
    write(root, {MAIN: (CALC.rstrip()[:-1] + more).replace("\n", "\r\n"), TEST: tests})
    async with aclosing(open_project(root)) as opened:
        result = await find_gaps(opened, None, [], lambda event: None)
        assert [(gap.line, gap.message) for gap in result.gaps] == [(13, BOUNDARY), (20, NOT_RUN)]
        seen = await opened.line_facts.values_at(await opened.snapshot(), MAIN, [12], "CalcTest.ships")
        assert [(each.expression, each.text) for each in seen.values] == [("total", "10")]
        write(root, {TEST: tests.replace("80", "50")})
        assert messages((await find_gaps(opened, None, [], lambda event: None)).gaps) == [NOT_RUN]
