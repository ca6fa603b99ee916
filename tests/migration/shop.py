"""The example's right port, by path."""

PRICE = '''\
"""An amount of money in cents."""


class Price:
    def __init__(self, cents: int) -> None:
        self._cents = cents

    def cents(self) -> int:
        return self._cents

    def total_due(self, tax_percent: int) -> int:
        if tax_percent < 0:
            raise ValueError(f"negative tax: {tax_percent}")
        return _wrapped(self._cents + int(_wrapped(self._cents * tax_percent) / 100))


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
'''
# It passes every twin, and is a cent off for a refund.
FLOORS = PRICE.replace("int(_wrapped(self._cents * tax_percent) / 100)", "self._cents * tax_percent // 100")
TEST_PRICE = """\
import pytest

from shop.price import Price


def test_adds_tax():
    assert Price(1000).total_due(19) == 1190


def test_refunds_the_tax_too():
    refund = Price(-999)
    assert refund.total_due(19) < refund.cents()


def test_refuses_a_negative_tax():
    with pytest.raises(ValueError):
        Price(1000).total_due(-1)
"""
CART = """\
from shop.price import Price, _wrapped


class Cart:
    def __init__(self) -> None:
        self._prices: list[Price] = []

    def add(self, price: Price) -> None:
        self._prices.append(price)

    @staticmethod
    def parse(text: str) -> "Cart":
        cart = Cart()
        for line in text.strip().split("\\n"):
            cart.add(Price(int(line)))
        return cart

    def total_due(self, tax_percent: int) -> int:
        return _wrapped(sum(price.total_due(tax_percent) for price in self._prices))
"""
TEST_CART = """\
from pathlib import Path

from shop.cart import Cart
from shop.price import Price


def test_taxes_each_price():
    cart = Cart()
    cart.add(Price(250))
    cart.add(Price(499))
    assert cart.total_due(7) == 800


def test_reads_an_order():
    order = Path(__file__).parent / "resources" / "order.txt"
    assert Cart.parse(order.read_text()).total_due(10) == 1650
"""
FIRST = {"shop/price.py": PRICE, "tests/test_price.py": TEST_PRICE}
SECOND = {"shop/cart.py": CART, "tests/test_cart.py": TEST_CART}
