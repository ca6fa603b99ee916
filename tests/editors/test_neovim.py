import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.editors import shop as texts
from tests.editors.neovim import PLUGIN, VERSIONS, lua, neovim, run_script
from tests.editors.shop import Shop, awkward
from tests.editors.terminal import Terminal
from tests.editors.tools import REPOSITORY, SERVER, documented, tool, wait_until
from tests.support.maven import EXAMPLES, contents

pytestmark = pytest.mark.editors

SQUIGGLE = "compileloop: ';' expected"
PREVIEW = "Verified repair ─"
WAIT_FOR_THE_BUILD = "{ accept = 'verified' }"


def configuration(shop: Shop, settings: str = "{}") -> str:
    options = f"cmd = {{ {lua(SERVER)}, 'lsp' }}, trusted = {{ {lua(shop.root)} }}, settings = {settings}"
    return f"vim.opt.runtimepath:append({lua(PLUGIN)})\nrequire('compileloop').setup({{ {options} }})\n"


def choose(editor: Terminal, choice: str, until: str = "") -> None:
    """Answers a numbered list. `until` is the heading of another that follows at once."""
    editor.wait_for("Type number")
    (line,) = (line for line in editor.screen().splitlines() if line[:1].isdigit() and choice in line)
    editor.type(line.split(":")[0] + "\r")
    editor.wait_for(until) if until else editor.wait_for_no("Type number")


def quick_fix(editor: Terminal) -> None:
    editor.type("10G$gra")
    editor.wait_for("Type number")
    editor.picture("quick-fix")
    choose(editor, "Repair with CompileLoop")


def enter_preview(editor: Terminal) -> None:
    editor.command("CompileLoop review")
    editor.wait_for("q close")


@pytest.mark.parametrize("version", VERSIONS)
def test_parts_that_need_no_server(version, tmp_path):
    result = run_script(version, tmp_path, Path(__file__).with_name("neovim_checks.lua"))
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.startswith("ok ")


def test_from_squiggle_to_accepted_repair_on_the_oldest_version(shop, tmp_path):
    shop.write(shop.cart, awkward(texts.CART_WITHOUT_SEMICOLON))
    with neovim(VERSIONS[0], tmp_path, shop, configuration(shop, WAIT_FOR_THE_BUILD)) as editor:
        repair_in_every_way(editor, shop)


def test_from_the_package_manager_to_repairs_and_tests(shop, tmp_path):
    shop.write(shop.cart, awkward(texts.CART_WITHOUT_SEMICOLON))
    snippet = documented("lua", "vim.pack.add").replace("~/compileloop", str(clone_of_working_tree(tmp_path)))
    snippet = snippet.replace("setup()", f"setup({{ settings = {WAIT_FOR_THE_BUILD} }})")
    with neovim(VERSIONS[-1], tmp_path, shop, snippet) as editor:
        install_and_trust(editor)
        repair_in_every_way(editor, shop)
        reject_a_partial_repair(editor, shop)
        take_the_next_step(editor, shop)
        run_tests_and_list_failures(editor, shop)
        look_around(editor)


def repair_in_every_way(editor: Terminal, shop: Shop) -> None:
    untouched = contents(shop.root)
    with shop.endless_tests():
        see_the_problem(editor)
        cancel_a_repair(editor, shop)
    reject_a_repair(editor)
    let_a_repair_go_stale(editor)
    assert contents(shop.root) == untouched
    accept_a_repair(editor, shop)
    repair_two_files_and_undo(editor, shop)


def see_the_problem(editor: Terminal) -> None:
    editor.wait_for(SQUIGGLE)
    editor.wait_for("CompileLoop: 1 problem")
    editor.command("lua vim.diagnostic.setqflist()")
    editor.wait_for(r"Cart.java\|10 col .* error\| ';' expected")
    editor.picture("problem")
    editor.command("cclose")


def cancel_a_repair(editor: Terminal, shop: Shop) -> None:
    quick_fix(editor)
    shop.wait_for_tests_to_start()
    editor.wait_for("CompileLoop: verifying a repair")
    editor.picture("repairing")
    enter_preview(editor)
    editor.wait_for("Checked repair: the build has yet to confirm it")
    editor.press("a")
    editor.wait_for("It can be accepted once")
    editor.picture("verifying")
    editor.command("CompileLoop cancel")
    editor.wait_for_no("the build has yet")
    editor.wait_for("CompileLoop: 1 problem")


def reject_a_repair(editor: Terminal) -> None:
    editor.type(":CompileLoop repair\ri")
    editor.wait_for("verified repair ready")
    assert "-- INSERT --" in editor.screen()
    assert PREVIEW not in editor.screen()
    editor.press("C-\\", "C-n")
    editor.wait_for(PREVIEW)
    editor.picture("offer")
    enter_preview(editor)
    editor.wait_for(r"Evidence +Maven passed: 2 tests[\s\S]*Found by +Built-in rule[\s\S]*a Accept")
    editor.wait_for(r"10 \+ .*prices.add\(price\);")
    editor.picture("verified")
    editor.press("r")
    editor.wait_for("CompileLoop: 1 problem")
    editor.wait_for_no(PREVIEW)


def let_a_repair_go_stale(editor: Terminal) -> None:
    editor.command("CompileLoop")
    editor.wait_for(PREVIEW)
    editor.type("ggA // typed")
    editor.press("C-\\", "C-n")
    editor.wait_for("CompileLoop: stale repair")
    enter_preview(editor)
    editor.wait_for("Stale: it can no longer be accepted")
    editor.picture("stale")
    editor.command("echo 'cleared'")
    editor.wait_for("cleared")
    editor.press("a")
    editor.wait_for("CompileLoop: The repair is stale")
    editor.press("q")
    editor.wait_for_no("q close")
    assert "prices.add(price);" not in editor.screen()


def accept_a_repair(editor: Terminal, shop: Shop) -> None:
    editor.command("silent write")
    editor.command("CompileLoop another")
    editor.wait_for(PREVIEW)
    enter_preview(editor)
    editor.press("a")
    shop.wait_for(shop.cart, awkward(texts.CART.replace("shop;", "shop; // typed")))
    editor.wait_for_no(SQUIGGLE)
    editor.wait_for("CompileLoop: ok")
    editor.picture("accepted")


def repair_two_files_and_undo(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, texts.CART_WITHOUT_IMPORT)
    shop.write(shop.receipt, texts.RECEIPT_WITHOUT_IMPORT)
    broken = contents(shop.root)
    editor.command("silent edit!")
    editor.wait_for("CompileLoop: 2 problems")
    editor.command("CompileLoop all")
    editor.wait_for(PREVIEW)
    enter_preview(editor)
    editor.wait_for(r"\+ import java.util.ArrayList;[\s\S]*\+ import java.math.BigDecimal;")
    editor.picture("two-files")
    editor.press("a")
    shop.wait_for(shop.cart, texts.CART)
    shop.wait_for(shop.receipt, texts.RECEIPT)
    editor.wait_for("CompileLoop: ok")
    editor.command("CompileLoop undo")
    editor.wait_for("The repair is undone")
    assert contents(shop.root) == broken


def install_and_trust(editor: Terminal) -> None:
    editor.wait_for("Proceed")
    editor.press("y")
    editor.wait_for("CompileLoop needs its server")
    editor.picture("install")
    choose(editor, "Install")
    editor.wait_for(r"^\d: Trust")
    editor.picture("trust")
    choose(editor, "Trust")


def reject_a_partial_repair(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, texts.CART_WITHOUT_SEMICOLON)
    shop.write(shop.receipt, texts.RECEIPT_BEYOND_REPAIR)
    editor.command("silent bdelete Receipt | silent edit!")
    editor.wait_for(SQUIGGLE)
    editor.type("10G")
    editor.command("CompileLoop repair")
    editor.wait_for("Partial repair: the build still fails")
    enter_preview(editor)
    editor.wait_for("Still wrong .*Receipt.java:7")
    editor.picture("partial")
    editor.press("r")
    editor.wait_for_no("q close")

    def log_has_the_error() -> bool:
        """The build of the broken files had to wait for the repair."""
        editor.command("CompileLoop log")
        editor.wait_for(r"\[(INFO|ERROR)\]")
        editor.picture("log")
        has_error = "[ERROR]" in editor.screen()
        editor.command("close")
        editor.wait_for_no(r"\[(INFO|ERROR)\]")
        return has_error

    wait_until(log_has_the_error, editor.screen)


def take_the_next_step(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, texts.CART)
    editor.command("silent edit!")
    editor.wait_for_no(SQUIGGLE)
    editor.command("CompileLoop all")
    editor.wait_for(r"No repair was found[\s\S]*Ask a Model with :CompileLoop next")
    editor.picture("no-repair")
    editor.command("CompileLoop next")
    editor.wait_for(r"^1: tiny:1b")
    editor.press("q")
    editor.wait_for_no("Type number")


def run_tests_and_list_failures(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.receipt, texts.RECEIPT.replace(", 2)", ", 1)"))
    editor.command(f"silent edit {shop.test.relative_to(shop.root)}")
    editor.wait_for(r"^✖ +\d+ +void addsUp[\s\S]*^✔ +\d+ +void startsEmpty")
    editor.command("CompileLoop failures")
    editor.wait_for(r"CartTest.java\|14 error\| CartTest.addsUp: .*4.49")
    editor.picture("tests")
    editor.command("wincmd p")
    editor.type("23G")
    editor.command("CompileLoop test")
    editor.wait_for("Tests: 1 passed.")
    shop.write(shop.receipt, texts.RECEIPT)
    editor.wait_for(r"^✔ +\d+ +void addsUp")
    editor.wait_for_no("CartTest.addsUp")
    editor.command("cclose")


def look_around(editor: Terminal) -> None:
    editor.command("CompileLoop runs")
    editor.wait_for("Past runs")
    editor.picture("runs")
    choose(editor, "partial: Cart.java:10")
    editor.wait_for(r"\+ +prices.add\(price\);")
    editor.picture("report")
    editor.command("close")
    editor.command("CompileLoop model")
    choose(editor, "tiny:1b")
    editor.wait_for("Using tiny:1b")
    editor.command("checkhealth compileloop")
    editor.wait_for("OK Maven")
    editor.picture("health")
    assert "ERROR" not in editor.screen()
    editor.command("help compileloop-preview")
    editor.wait_for("An offer appears in a float")


def clone_of_working_tree(folder: Path) -> Path:
    """A repository with what is on disk now, committed or not."""
    clone = folder / "clone"
    for name in ("compileloop_lsp", "lua", "editors/neovim"):
        shutil.copytree(REPOSITORY / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "editors/install_server.py"):
        shutil.copy(REPOSITORY / name, clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *arguments], cwd=clone, check=True)
    return clone


def test_beside_jdtls_with_our_compile_squiggles_hidden(shop, tmp_path):
    shop.write(shop.cart, texts.CART_WITHOUT_SEMICOLON)
    jdtls = [
        *(sys.executable, tool("jdtls", "libexec/jdtls/bin/jdtls")),
        *("--java-executable", tool("jdtls", "bin/java"), "--jvm-arg=-XX:TieredStopAtLevel=1"),
        *("-data", tmp_path / "jdtls", "-configuration", tmp_path / "jdtls-configuration"),
    ]
    both = configuration(shop, "{ hideCompileDiagnostics = true }") + (
        f"vim.lsp.config('jdtls', {{ cmd = {{ {', '.join(map(lua, jdtls))} }}, filetypes = {{ 'java' }},"
        " root_markers = { 'pom.xml' }, handlers = { ['language/status'] = function() end } })\n"
        "vim.lsp.enable('jdtls')\n"
    )
    with neovim("0.12", tmp_path, shop, both) as editor:
        editor.wait_for("Java: Syntax error")
        editor.wait_for("CompileLoop: 1 problem")
        editor.command("lua print('squiggles: ' .. #vim.diagnostic.get(0) .. '.')")
        editor.wait_for(r"squiggles: 1\.")
        quick_fix(editor)
        editor.wait_for(PREVIEW)
        editor.picture("jdtls")
        editor.command("CompileLoop accept")
        shop.wait_for(shop.cart, texts.CART)
        editor.wait_for_no("Java: Syntax error")
        editor.wait_for("CompileLoop: ok")
        editor.type("10G^K")
        editor.wait_for(r"List<Integer> prices[\s\S]*List<Integer> prices")


def test_the_python_example_is_repaired_without_a_model(shop, tmp_path):
    root = shutil.copytree(EXAMPLES / "broken-python-project", tmp_path / "python shop")
    shop.root, shop.cart = root, root / "src/shop/cart.py"
    broken = shop.cart.read_text(encoding="utf-8")
    with neovim(VERSIONS[-1], tmp_path, shop, configuration(shop, "{ enablePython = true }")) as editor:
        editor.wait_for("CompileLoop: 1 problem")  # three tests fail for one cause
        editor.command("CompileLoop all")
        editor.wait_for(PREVIEW)
        enter_preview(editor)
        editor.wait_for("pytest passed: 3 tests")
        editor.picture("python")
        editor.press("a")
        shop.wait_for(shop.cart, "from collections import Counter\n" + broken.replace(" > FREE", " >= FREE"))
        editor.wait_for("CompileLoop: ok")
