"""The tiny Maven project that every editor repairs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from compileloop_lsp.system.folders import project_key
from tests.editors.tools import wait_until
from tests.support.maven import pom

POM = pom(name="shop")

CART = """\
package shop;

import java.util.ArrayList;
import java.util.List;

public class Cart {
    private final List<Integer> prices = new ArrayList<>();

    public void add(int price) {
        prices.add(price);
    }

    public int total() {
        return prices.stream().mapToInt(Integer::intValue).sum();
    }
}
"""

RECEIPT = """\
package shop;

import java.math.BigDecimal;

public class Receipt {
    public static String of(Cart cart) {
        return "€" + BigDecimal.valueOf(cart.total(), 2);
    }
}
"""

TEST = """\
package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import org.junit.jupiter.api.Test;

class CartTest {
    @Test
    void addsUp() {
        Cart cart = new Cart();
        cart.add(250);
        cart.add(199);
        assertEquals("€4.49", Receipt.of(cart));
    }

    @Test
    void startsEmpty() throws Exception {
        File gate = new File(GATE);
        boolean isBuild = System.getProperty("sun.java.command").contains("surefire");
        while (isBuild && gate.exists()) {
            Thread.sleep(100);
        }
        assertEquals(false, isBuild && new File(gate + ".veto").exists(), "only the build sees this");
        assertEquals(0, new Cart().total());
    }
}
"""

CART_WITHOUT_SEMICOLON = CART.replace("prices.add(price);", "prices.add(price)")
CART_WITHOUT_IMPORT = CART.replace("import java.util.ArrayList;\n", "")
RECEIPT_WITHOUT_IMPORT = RECEIPT.replace("import java.math.BigDecimal;\n\n", "")
RECEIPT_BEYOND_REPAIR = RECEIPT.replace("cart.total()", "Warehouse.quoteFor(cart)")


def awkward(text: str) -> bytes:
    """With tabs, CRLF and a character that is two UTF-16 units, all on the line to repair."""
    return (
        text.replace("prices.add", "/* 🛒 */ prices.add").replace("    ", "\t").replace("\n", "\r\n").encode()
    )


class Shop:
    def __init__(self, folder: Path, name: str = "my shop é") -> None:
        self.root = folder / name
        self.cart = self.root / "src/main/java/shop/Cart.java"
        self.receipt = self.root / "src/main/java/shop/Receipt.java"
        self.test = self.root / "src/test/java/shop/CartTest.java"
        self._gate = folder / "gate"
        test = TEST.replace("GATE", json.dumps(str(self._gate)))
        self.write(self.root / "pom.xml", POM)
        self.write(self.test, test)
        self.write(self.cart, CART)
        self.write(self.receipt, RECEIPT)

    def write(self, file: Path, content: str | bytes) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def wait_for(self, file: Path, content: str | bytes) -> None:
        wanted = content.encode() if isinstance(content, str) else content
        wait_until(lambda: file.read_bytes() == wanted, lambda: f"{file.name} is {file.read_bytes()!r}")

    @contextmanager
    def endless_tests(self) -> Iterator[None]:
        """Maven's test run stands still in here, so that a verification cannot end before we act."""
        self._gate.touch()
        try:
            yield
        finally:
            self._gate.unlink()

    @contextmanager
    def failing_build(self) -> Iterator[None]:
        """A test fails in Maven's run, and in no other."""
        veto = self._gate.with_suffix(".veto")
        veto.touch()
        try:
            yield
        finally:
            veto.unlink()

    def wait_for_tests_to_start(self) -> None:
        """The tests cannot leave a mark outside their copy, since a repair's build is confined."""

        def are_running() -> bool:
            commands = (" ".join(found.info["cmdline"] or ()) for found in psutil.process_iter(["cmdline"]))
            return any("surefirebooter" in line and project_key(self.root) in line for line in commands)

        wait_until(are_running, lambda: "Maven never ran the tests")
