from shop.cart import Cart, Item

BOOK = Item("book", 2500)


def cart_of(quantity):
    cart = Cart()
    cart.add(BOOK, quantity)
    return cart


def test_adds_up_quantities():
    cart = cart_of(1)
    cart.add(BOOK, 2)
    assert cart.subtotal() == 7500


def test_small_order_pays_shipping():
    assert cart_of(1).total() == 2999


def test_shipping_is_free_from_fifty():
    assert cart_of(2).total() == 5000
