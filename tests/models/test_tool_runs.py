"""A scripted model with tools, through the real compiler, test worker, build and judge."""

from contextlib import aclosing

import pytest

from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.models import ScriptedProvider
from compileloop_lsp.models.usage import tokens_in
from tests.models.test_draft import FINISH, call
from tests.support import maven
from tests.support.python import CALC_TEST, WRONG_SUM

USER = """\
package demo;

class User%d {
    int total(int a) {
%s        return a;
    }
}
"""
RATES = "src/main/resources/rates.txt"
ROWS_TEST = """\
package demo;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CalcTest {
    @ParameterizedTest
    @CsvSource({"1, 2", "500, 450", "3, 6"})
    void prices(int amount, int price) throws Exception {
        assertEquals(price, new Calc().price(amount));
    }
}
"""
ROWS = """\
package demo;

public class Calc {
    private final int factor = Integer.parseInt("2");

    int price(int amount) throws Exception {
        if (amount < 100) {
            return amount * factor;
        }
        int rebate = Integer.parseInt(new String(Calc.class.getResourceAsStream("/rates.txt").readAllBytes()).trim());
        return amount - rebate;
    }
}
"""


async def repaired(root, script, **options):
    provider = ScriptedProvider(script)
    async with aclosing(open_project(root, provider=provider, builtin=False, **options)) as project:
        repair, result = await project.repair(RepairRequest(), lambda event: None)
    assert result.status == "VERIFIED_CANDIDATE", (result.message, result.notes, provider.requests[-1:])
    return repair, [attempt.status for attempt in result.attempts], provider.requests


@pytest.mark.slow
async def test_sixty_files_with_three_hundred_errors_and_a_library_that_is_too_old_are_one_offer(tmp_path):
    calls = "        a = Calc.sum(a, 1);\n" * 5
    users = {f"src/main/java/demo/User{n}.java": USER % (n, calls) for n in range(60)}
    main = maven.CALC.replace("a + b", 'org.apache.commons.lang3.Strings.CS.equals("", "") ? a + b : 0')
    old = maven.dependency("org.apache.commons", "commons-lang3", "3.14.0")
    root = maven.project(tmp_path, main, files=users, dependencies=maven.JUNIT + old)
    looks = [call("usages", name="Calc.add"), call("library_class", name="Assertions#assertTrue")]
    edits = [
        call("replace", path="src/main/**/*.java", old="Calc.sum(", new="Calc.add(", all=True),
        call("edit_build", kind="version", name="org.apache.commons:commons-lang3", value="3.18.0"),
    ]
    repair, statuses, requests = await repaired(root, [looks, edits, FINISH], allow_build_changes=True)
    assert (len(repair.solution.patch.files), statuses) == (61, ["VERIFIED"])
    assert requests[2].history[1].results[1].endswith("No compile errors.")
    assert "301 errors" in requests[0].user and requests[0].user.count("|a = Calc.sum(a, 1);") >= 100
    assert tokens_in(requests[0]) < 15_000
    uses, members = requests[1].history[0].results
    assert "Calc.add(2, 3)" in uses and "static void assertTrue(boolean" in members


@pytest.mark.slow
async def test_the_failing_row_leads_to_a_resource_which_is_edited_and_tested_warm(tmp_path):
    root = maven.project(tmp_path, ROWS, ROWS_TEST, {RATES: "5\n"})
    ask = call("values_at", path="Calc.java", line=11)
    edit = call("replace", path="rates.txt", old="5", new="50")
    repair, statuses, requests = await repaired(root, [[ask, edit, call("run_tests")], FINISH])
    assert (repair.solution.patch.paths, statuses) == ((RATES,), ["VERIFIED"])
    suspects = [line for line in requests[0].user.splitlines() if "suspect Calc.java" in line]
    assert "Arguments: 500, 450" in requests[0].user and "factor" not in "".join(suspects[:2])
    assert any("amount = 500, rebate = 5" in line for line in suspects)
    values, _, tested = requests[1].history[0].results
    assert "rebate = 5" in values and tested.startswith("1 passed, 0 failed")


async def test_a_weakened_test_is_sent_back_and_the_draft_goes_on(tmp_path):
    root = maven.write(tmp_path, {"calc.py": WRONG_SUM, "test_calc.py": CALC_TEST})
    strict, loose = "add(2, 3) == 5", "add(2, 3) is not None"
    look_up = call("library_class", name="json.JSONDecoder")
    script = [
        [look_up, call("replace", path="test_calc.py", old=strict, new=loose), FINISH],
        [call("replace", path="test_calc.py", old=loose, new=strict), call("run_tests", test="test_add")],
        [call("replace", path="calc.py", old="a - b", new="a + b"), FINISH],
    ]
    repair, statuses, requests = await repaired(root, script, allow_test_changes=True)
    assert (repair.solution.patch.paths, statuses) == (("calc.py",), ["WEAKENED", "VERIFIED"])
    rejected, tested = requests[2].history
    assert "ask less than before" in rejected.answer and "test_add" in rejected.answer
    assert tested.results[1].startswith("0 passed, 1 failed") and "a = 2" in requests[0].user
    assert "def raw_decode(self, s" in rejected.results[0]


async def test_new_test_data_is_offered_only_as_a_guess_that_names_it(tmp_path):
    test = (
        "from page import page\n\n\ndef test_page():\n    assert page() == open('tests/page.html').read()\n"
    )
    files = {
        "page.py": "def page():\n    return '<br/>'\n",
        "tests/test_page.py": test,
        "tests/page.html": "<br>",
    }
    root = maven.write(tmp_path, {**files, "pytest.ini": "[pytest]\npythonpath = ."})
    script = [[call("replace", path="page.html", old="<br>", new="<br/>"), FINISH], FINISH]
    repair, _, _ = await repaired(root, script, allow_test_changes=True, guess=True)
    assert repair.message.startswith("This is a guess, because it changes the tests' data in page.html")
    assert "only with the new data in tests/page.html" in repair.solution.steps[0].notes[-1]
