"""An unlike name is offered only if a test singles it out."""

import pytest

from compileloop_lsp import RepairStatus, repair_async
from compileloop_lsp.core.spelling import is_same_name
from tests.support.maven import write


@pytest.mark.parametrize(
    "pair",
    [
        "cuont count",
        "getPrice price",
        "max_size MAX_SIZE",
        "length size",
        "toLowercase toLowerCase",
        "totl total",
    ],
)
def test_a_slip_leaves_the_same_name(pair):
    assert is_same_name(*pair.split())


@pytest.mark.parametrize(
    "pair",
    [
        "total sub_total",
        "height weight",
        "rate1 rate2",
        "getX getY",
        "encode decode",
        "setName getName",
        "x xs2",
    ],
)
def test_these_are_other_names(pair):
    assert not is_same_name(*pair.split())


@pytest.mark.parametrize(
    ("check", "is_offered"),
    [
        ("assert bill(3, 5)['due'] == 3", True),
        ("assert bill(3, 5)['items'] == 1", False),  # it runs the line, and looks at something else
        ("assert bill(3, 3)['due'] == 3", False),  # the other name passes too
    ],
)
async def test_an_unlike_name_needs_a_test_that_singles_it_out(tmp_path, check, is_offered):
    code = "def bill(net_total, gross_total):\n    return {'items': 1, 'due': total}\n"
    write(
        tmp_path,
        {"shop.py": code, "test_shop.py": f"from shop import bill\n\n\ndef test_bill():\n    {check}\n"},
    )
    result = await repair_async(tmp_path, search_timeout=1)
    assert (result.status is RepairStatus.VERIFIED_CANDIDATE) is is_offered
    assert "'due': net_total" in (
        result.diff if is_offered else "".join(guess.diff for guess in result.guesses)
    )
