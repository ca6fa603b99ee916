"""The example's failing test, from its squiggle to an accepted repair, with no model."""

import shutil

import pytest

from tests.support.lsp import editor_on, until
from tests.support.maven import EXAMPLES

CART = "src/main/java/com/example/shop/Cart.java"
CART_TEST = "src/test/java/com/example/shop/CartTest.java"


@pytest.mark.slow
async def test_a_click_on_the_suspect_line_repairs_the_example(tmp_path):
    root = shutil.copytree(EXAMPLES / "failing-test-project", tmp_path / "shop")
    async with editor_on(root, prepareRepairs=False, searchTimeout=200) as editor:

        def suspects():
            related = (
                each
                for found in editor.diagnostics.get(CART_TEST, ())
                for each in found.related_information or ()
            )
            return [each.location.range for each in related if each.location.uri == editor.uri(CART)]

        places = await until(suspects)
        (faulty,) = (place for place in places if "FREE_SHIPPING_FROM" in editor.covered(CART, place))
        actions = await editor.actions(CART, faulty)
        command = next(action.command for title, action in actions.items() if title.startswith("Repair with"))
        await editor.run(command.command, *command.arguments)

        question, answer = await editor.question()
        assert question.startswith("Verified repair")
        assert "both sides are equal" in question + editor.shown[-1]
        answer("Accept")
        await until(lambda: "subtotal() >= FREE_SHIPPING_FROM" in editor.text(CART))
