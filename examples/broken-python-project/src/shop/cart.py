from dataclasses import dataclass

FREE_SHIPPING_FROM = 5000
SHIPPING = 499


@dataclass(frozen=True)
class Item:
    name: str
    cents: int


class Cart:
    def __init__(self):
        self.quantities = Counter()

    def add(self, item, quantity=1):
        self.quantities[item] += quantity

    def subtotal(self):
        return sum(item.cents * quantity for item, quantity in self.quantities.items())

    def shipping(self):
        if self.subtotal() > FREE_SHIPPING_FROM:
            return 0
        return SHIPPING

    def total(self):
        return self.subtotal() + self.shipping()
