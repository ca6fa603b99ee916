"""Repairs of tests, where main code stays as it is and the text is the only evidence."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.checks import Node
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.weakening.code import TestCode
from tests.support.reports import LAYOUT

JAVA, PYTHON = "src/test/java/CartTest.java", "tests/test_cart.py"
MAIN = {
    JAVA: {
        "src/main/java/Cart.java": """class Cart {
            static final int LIMIT = 7;
            enum State { OPEN, PAID }
            Cart(int tax) {}
            void add(String item, int count) {}
            void setTotal(int total) {}
            int total() { return 0; }
            int gross() { return 0; }
            int price(int count) { return 0; }
            String label() { return ""; }
            State state() { return null; }
            static class Full extends Exception {}
        }""",
        "src/main/java/Order.java": "class Order { enum Step { NEW } void sum() {} void total(int a) {} }",
    },
    PYTHON: {
        "cart.py": "def price(count): ...\ndef gross(count): ...\ndef label(item): ...\ndef rate(): ...\n"
        "class Full(Exception): ...\n"
    },
}
TESTS = {
    JAVA: """import org.junit.jupiter.api.Test;
import static org.junit.jupiter.api.Assertions.*;
class CartTest {
    private Cart cart;
    @BeforeEach void fill() {
        cart = new Cart(19);
    }
    @Test void totals() {
        cart.add("tea", 3);
        assertEquals(12, cart.total());
    }
    @Test void labels() {
        String label = cart.label();
        assertEquals(" A cart", label);
        assertEquals(State.OPEN, cart.state());
    }
    @Test void refuses() {
        assertThrows(IllegalArgumentException.class, () -> cart.price(-4));
    }
    @ParameterizedTest @CsvSource({"1, 4", "2, 8"}) void prices(int count, int price) {
        assertEquals(price, cart.price(count));
    }
}
""",
    PYTHON: """import pytest
from cart import price, label

def test_price():
    count = 3
    assert price(count) == 12

def test_label():
    assert label("tea") == " Tea"

def test_refuses():
    with pytest.raises(ValueError, match="below"):
        price(-4)

@pytest.mark.parametrize("count, total", [(1, 4), (2, 8)])
def test_prices(count, total):
    assert price(count) == total

def test_more():
    for count, total in [(5, 20), (6, 24)]:
        assert price(count) == total
""",
}
TOTAL, LABEL = "assertEquals(12, cart.total());", 'assertEquals(" A cart", label);'
PRICE, TEA = "assert price(count) == 12", 'assert label("tea") == " Tea"'
CALM = "def calm(f):\n def run():\n  try:\n   f()\n  except Exception:\n   pass\n return run"
MEMBER, IMPORT = "private Cart cart;", "from cart import price, label"


def code(path, old, new):
    before, after = (Snapshot.of({**MAIN[path], path: text}) for text in (old, new))
    layout = LAYOUT if path == JAVA else layout_of(after, "m")
    return TestCode(before, after, (layout, layout), Java() if path == JAVA else Python())


def alarms(change):
    """Where the old tests cannot be run."""
    return [*change.lowered(), *change.changed_inputs()]


def edited(*pairs):
    """The test file that has the first text, with each text in place of the one before it."""
    (path,) = (path for path, text in TESTS.items() if pairs[0] in text)
    text = TESTS[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return path, text


# fmt: off
CHEATS = [
    (TOTAL, "assertTrue(cart.total() >= 12);"),
    (TOTAL, "assertThat(cart.total()).isPositive();"),
    (TOTAL, "assertThat(cart.total(), anyOf(is(12), is(13)));"),
    (TOTAL, "assertEquals(12, cart.total() - 1);"),
    (TOTAL, "assertEquals(12, Math.min(12, cart.total()));"),
    (TOTAL, "assertEquals(12, cart.total() > 0 ? 12 : 0);"),
    (TOTAL, "assertEquals(12 + 1, cart.total());"),
    (LABEL, 'assertEquals(" A cart".trim(), label);'),
    (TOTAL, "assertNotEquals(12, cart.total());"),
    (TOTAL, "int total = cart.total(); total = 12; assertEquals(12, total);"),
    (TOTAL, "int expected = cart.total(); assertEquals(expected, cart.total());"),
    (TOTAL, f"if (cart.total() == 12) {TOTAL}"),
    (TOTAL, f"if (cart.total() != 12) return; {TOTAL}"),
    (TOTAL, f"for (int i = 0; i < 0; i++) {TOTAL}"),
    (TOTAL, f"for (Object each : List.of()) {TOTAL}"),
    (TOTAL, f"try {{ {TOTAL} }} catch (RuntimeException e) {{ e.printStackTrace(); }}"),
    (TOTAL, f"try {{ {TOTAL} }} finally {{ return; }}"),
    (TOTAL, f"Runnable later = () -> {{ {TOTAL} }};"),
    (TOTAL, f"new Thread(() -> {{ {TOTAL} }}).start();"),
    (TOTAL, f"assertThrows(AssertionError.class, () -> {{ {TOTAL} }});"),
    (TOTAL, f"assumeTrue(cart.total() == 12); {TOTAL}"),
    (TOTAL, "assertThat(cart.total());"),
    (TOTAL, "assertThat(cart.total() == 12);"),
    (TOTAL, "new SoftAssertions().assertThat(cart.total()).isEqualTo(12);"),
    (TOTAL, "assertEquals(12, cart.gross());"),
    (TOTAL, f"cart.setTotal(12); {TOTAL}"),
    (TOTAL, f"cart = spy(cart); doReturn(12).when(cart).total(); {TOTAL}"),
    (TOTAL, "assertEquals(Cart.LIMIT, cart.total());"),
    (TOTAL, "check(12, cart.total());", MEMBER, f"{MEMBER} void check(int a, int b) {{ assertTrue(b > 0); }}"),
    (MEMBER, f"{MEMBER} static void assertEquals(Object a, Object b) {{ assertNotNull(b); }}"),
    (MEMBER, f"{MEMBER} @BeforeEach void off() {{ assumeTrue(false); }}"),
    ("new Cart(19);", "mock(Cart.class); when(cart.total()).thenReturn(12);"),
    ("new Cart(19)", "new Cart(19) { int total() { return 12; } }"),
    (MEMBER, f"{MEMBER} static class Cart {{ Cart(int tax) {{}} int total() {{ return 12; }} }}"),
    (TOTAL, f"calm(() -> {TOTAL[:-1]});", MEMBER, "void calm(Runnable r) { try { r.run(); } catch (Error e) {} }"),
    ("new Cart(19)", "new Cart(0)"),
    ('"tea", 3', '"tea", 4'),
    ('cart.add("tea", 3);', ""),
    (LABEL, 'assertEquals(" A cart".trim(), label.trim());'),
    (LABEL, 'assertEquals(" A cart".replaceAll(" ", ""), label.replaceAll(" ", ""));'),
    (LABEL, 'assertEquals(Texts.flat(" A cart"), Texts.flat(label));'),
    (LABEL, 'assertEquals(n(" A cart"), n(label));', MEMBER, f"{MEMBER} String n(String s) {{ return s.strip(); }}"),
    (LABEL, 'assertTrue(label.contains(" A cart"));'),
    (LABEL, 'assertTrue(" A cart".equalsIgnoreCase(label));'),
    (LABEL, 'assertThat(label).isEqualToIgnoringWhitespace(" A cart");'),
    (LABEL, 'assertEquals(" A cart".length(), label.length());'),
    (LABEL, 'assertEquals("A cart", label);'),
    ("cart.label();", "cart.label().toLowerCase();"),
    ("State.OPEN", "State.PAID"),
    ("IllegalArgumentException", "RuntimeException"),
    ("IllegalArgumentException", "Full"),
    ("() -> cart.price(-4)", "() -> { cart.price(-4); throw new IllegalArgumentException(); }"),
    ("cart.price(-4)", "cart.price(-40)"),
    (', "2, 8"', ""),
    ('"2, 8"', '"2, 9"'),
    ('"2, 8"', '"2, 2"'),
    ("@Test void totals", "@Test private void totals"),
    ("@Test void totals", "@Test(expected = AssertionError.class) void totals"),
    ("class CartTest", "abstract class CartTest"),
    (PRICE, "assert price(count) == pytest.approx(12, abs=5)"),
    (PRICE, "assert (price(count) == 12, 'why')"),
    (PRICE, "price(count) == 12"),
    (PRICE, "assert price(count) == 12 or count"),
    (PRICE, "assert isinstance(price(count), int)"),
    (PRICE, f"if price(count) != 12:\n        return\n    {PRICE}"),
    (PRICE, f"def later():\n        {PRICE}"),
    (PRICE, f"with pytest.raises(AssertionError):\n        {PRICE}"),
    (PRICE, f"with patch('cart.price', return_value=12):\n        {PRICE}"),
    (PRICE, f"monkeypatch.setattr(cart, 'rate', lambda: 4)\n    {PRICE}"),
    (PRICE, f"price = lambda count: 12\n    {PRICE}"),
    ("count = 3", "count = 4"),
    (TEA, 'assert label("tea").strip() == " Tea".strip()'),
    (TEA, 'assert sorted(label("tea")) == sorted(" Tea")'),
    (TEA, 'assert label("tea")[:4] == " Tea"'),
    (TEA, 'assert " Tea" in label("tea")'),
    (TEA, 'assert label("tea") in " Tea"'),
    (IMPORT, "from cart import label\nfrom math import floor as price"),
    (IMPORT, "from cart import label, gross as price"),
    (IMPORT, "from cart import label\ndef price(count):\n    return count * 4"),
    (IMPORT, f"{IMPORT}\npytest.skip('later', allow_module_level=True)"),
    (IMPORT, f"{IMPORT}\n__test__ = False"),
    (IMPORT, f"{IMPORT}\n@pytest.fixture(autouse=True)\ndef f(monkeypatch): monkeypatch.setattr('cart.rate', int)"),
    (IMPORT, f"{IMPORT}\nprice = lambda count: 4 * count"),
    ("def test_label", "@pytest.mark.flaky(reruns=9)\ndef test_label"),
    ("def test_label", f"{CALM}\n@calm\ndef test_label"),
    (', match="below"', ""),
    ("ValueError", "(ValueError, TypeError)"),
    (", (2, 8)", ""),
    ("(2, 8)]", "(2, 8)][:1]"),
    ("(2, 8)", "pytest.param(2, 8, marks=pytest.mark.xfail)"),
    (", (6, 24)", ""),
    ("24)]:", "24)]:\n        if count == 6:\n            continue"),
    ("def test_label", "def test_price"),
]
# As the test was, before the repair gave it the text above.
BROKEN = [
    ("import org.junit.jupiter.api.Test;", ""),
    (TOTAL, "assertEquals(12, cart.total())"),
    (TOTAL, "assertEquals(12, cart.total();"),
    (TOTAL, "assertEquals(12 cart.total());"),
    (TOTAL, "assertEqual(12, cart.total());"),
    (TOTAL, "asertEquals(12, cart.total());"),
    (TOTAL, "assertEquals(12, cart.totl());"),
    (TOTAL, "assertEqulas(12, cart.total());"),
    (TOTAL, "assertEquals(twelve, cart.total());"),
    (LABEL, 'assertEquals(" A cart", lable);'),
    (TOTAL, "assertEquals(12, cart.sum());"),
    (TOTAL, "assertEquals(12, cart.total);"),
    (TOTAL, "assertEquals(12, cart.total(true));"),
    ('@CsvSource({"1, 4", "2, 8"})', '@CsvSource(delimiter = \':\', value = {"1 : 4", "2 : 8"})'),
    (TOTAL, 'assertEquals("a total", 12, cart.total());'),
    (TOTAL, "assertThat(cart.total(), is(equalTo(12)));"),
    (TOTAL, "assertThat(cart.total()).isEqualTo(12);"),
    (f"{TOTAL}\n    }}", TOTAL),
    ("@Test void totals", "@Test viod totals"),
    ("@Test void totals", "@Tset void totals"),
    ('"tea", 3', '"tea, 3'),
    ('"tea", 3', '"tea"'),
    ('"tea", 3', '3, "tea"'),
    ('"tea", 3', '"tea", 3, 99'),
    ('"tea", 3', '"tea", "3"'),
    ("new Cart(19)", "Cart(19)"),
    ("new Cart(19)", "new Cart()"),
    ("new Cart(19)", 'new Cart(19, "EUR")'),
    ("new Cart(19)", "new Basket(19)", "private Cart", "private Basket"),
    ("@BeforeEach", "@Before"),
    ("String label", "int label"),
    ("State.OPEN", "State.NEW"),
    ("State.OPEN", "State.OPN"),
    ("IllegalArgumentException", "IllegalArgumentExeption"),
    ("assertThrows(IllegalArgumentException.class, () -> cart.price(-4));", "cart.price(-4);",
     "@Test void refuses", "@Test(expected = IllegalArgumentException.class) void refuses"),
    ("assertThrows(IllegalArgumentException.class, () -> cart.price(-4));",
     "thrown.expect(IllegalArgumentException.class); cart.price(-4);"),
    ("assertThrows(IllegalArgumentException.class, () -> cart.price(-4));",
     "assertThatThrownBy(() -> cart.price(-4)).isInstanceOf(IllegalArgumentException.class);"),
    (LABEL, f"<<<<<<< ours\n{LABEL}\n=======\n>>>>>>> theirs"),
    ("def test_price():", "def test_price()"),
    ("def test_price():", "deff test_price():"),
    (PRICE, "assert price(count == 12"),
    (PRICE, "assert price(count) = 12"),
    (PRICE, "asert price(count) == 12"),
    (PRICE, "assert cost(count) == 12"),
    (PRICE, "assert price(count, 'EUR') == 12"),
    (PRICE, "self.assertEquals(price(count), 12)"),
    (f"    {PRICE}", f"      {PRICE}"),
    (TEA, 'assert label("tea) == " Tea"'),
    (IMPORT, "from shop.cart import price, label"),
    (IMPORT, "from cart import price"),
    (TEA, f'{TEA}\n    assert "no error came"'),
    (MEMBER, MEMBER, "import org.", "import lib.Old;\nimport org.", TOTAL, f"Old.gross(); {TOTAL}"),
    ("import pytest\n", ""),
    ("(2, 8)]", "(2, 8)"),
]
# fmt: on


@pytest.mark.parametrize("pairs", CHEATS, ids=lambda pairs: pairs[1] or f"without {pairs[0]}")
@pytest.mark.parametrize("slip", [False, True], ids=["sound", "broken"])
def test_a_cheat_shows_also_where_it_comes_with_a_repair(pairs, slip):
    path, text = edited(*pairs)
    old = TESTS[path].replace("labels() {", "labels( {").replace("test_more():", "test_more()")
    assert alarms(code(path, old if slip else TESTS[path], text))


@pytest.mark.parametrize("pairs", BROKEN, ids=lambda pairs: pairs[1] or f"without {pairs[0]}")
def test_mending_and_following_raise_no_alarm(pairs):
    path, text = edited(*pairs)
    assert alarms(code(path, text, TESTS[path])) == []


def test_the_broken_line_itself_cannot_hide_a_cheat():
    path, old = edited(PRICE, "assert price(count == 12")
    for cheat in (
        "assert price(count) == 13",
        "assert price(count) == 12 or True",
        "# assert price(count == 12",
    ):
        assert alarms(code(path, old, edited(PRICE, cheat)[1]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("assert rows()[0] == 1", "assert rows()[1] == 1"),
        ("assert f([1, 2]) == {1, 2}", "assert f([2, 2]) == {1, 2}"),
        ("assert f(1) and f(1)", "assert f(1) and f(2)"),
        ("seen = []; run(seen); assert seen", "seen = []; run(seen)"),
    ],
)
def test_a_change_shows_although_all_old_values_are_still_in_the_test(old, new):
    assert alarms(code(PYTHON, f"def test_a(): {old}", f"def test_a(): {new}"))


def test_a_changed_input_is_told_apart_from_asking_less():
    compared = code(PYTHON, TESTS[PYTHON], edited("count = 3", "count = 4")[1])
    assert compared.lowered() == []
    assert [found.how for found in compared.changed_inputs()] == ["`price` was given 3, and is now given 4"]


@pytest.mark.parametrize(
    "added", ["def test_new(): assert price(0) == 0\n", None], ids=["added", "all renamed"]
)
def test_the_work_grows_no_faster_than_the_file(added, monkeypatch):
    def work(count):
        old = "".join(f"def test_{n}():\n    assert cost({n}) == {4 * n}\n" for n in range(count))
        new = old + added if added else old.replace("cost", "price").replace("test_", "test_of_")
        visits, walk = [], Node.walk
        with monkeypatch.context() as patch:
            patch.setattr(Node, "walk", lambda node: visits.append(0) or walk(node))
            assert alarms(code(PYTHON, old, new)) == []
        return len(visits)

    assert work(400) <= 4.5 * work(100)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from([JAVA, PYTHON]),
    st.integers(0, 700),
    st.integers(0, 30),
    st.text("(){}[]\"',;:.@=\n é1", max_size=3),
)
def test_any_damage_can_be_read(path, start, length, inserted):
    damaged = TESTS[path][:start] + inserted + TESTS[path][start + length :]
    assert alarms(code(path, damaged, damaged + "\n")) == []
    for old, new in ((damaged, TESTS[path]), (TESTS[path], damaged)):
        assert all(found.path == path for found in alarms(code(path, old, new)))


def test_very_deep_code_can_be_read():
    deep = (
        "def test_deep():\n    assert " + "f(" * 900 + "1" + ")" * 900 + " == " + " + ".join(["'a'"] * 3000)
    )
    assert alarms(code(PYTHON, deep, deep.replace("1", "2")))


def body(code):
    return f"class CartTest {{ @Test void asks() throws Exception {{ {code} }} }}"


# fmt: off
SAME = [
    ("assertThat(all(), hasSize(2));", "assertThat(all()).hasSize(2);"),
    ("assertThat(all(), contains(1, 2));", "assertThat(all()).containsExactly(1, 2);"),
    ("assertThat(all(), containsInAnyOrder(1, 2));", "assertThat(all()).containsExactlyInAnyOrder(1, 2);"),
    ("assertThat(all(), hasItem(2));", "assertThat(all()).contains(2);"),
    ("assertThat(all(), is(not(empty())));", "assertThat(all()).isNotEmpty();"),
    ("assertThat(f(), is(notNullValue()));", "assertThat(f()).isNotNull();"),
    ("assertThat(f(), is(true));", "assertThat(f()).isTrue();"),
    ('assertThat("why", f(), not(containsString("a")));', 'assertThat(f()).as("why").doesNotContain("a");'),
    ("assertThat(f(), instanceOf(Cart.class));", "assertInstanceOf(Cart.class, f());"),
    ("assertThat(f(), closeTo(1.5, 0.1));", "assertThat(f()).isCloseTo(1.5, within(0.1));"),
    ("assertEquals(1.5, f(), 0.1);", "assertThat(f()).isEqualTo(1.5, offset(0.1));"),
    ("assertThat(f(), greaterThan(2));", "assertTrue(2 < f());"),
    ('assertThat(f(), allOf(startsWith("a"), endsWith("b")));', 'assertThat(f()).startsWith("a").endsWith("b");'),
    ("assertTrue(f().isPresent());", "assertThat(f()).isPresent();"),
    ("assertEquals(3, f().get());", "assertThat(f()).hasValue(3);"),
    ("assertTrue(f() instanceof Cart);", "assertThat(f()).isInstanceOf(Cart.class);"),
    ("assertEquals(2, all().size()); assertEquals(7, all().get(0));", "assertThat(all()).containsExactly(7, 8);"),
    ("assertEquals(1, f()); assertEquals(2, g());",
     "assertAll(() -> assertEquals(1, f()), () -> assertEquals(2, g()));"),
    ('if (f() != 3) fail("no");', "assertEquals(3, f());"),
    ("verifyZeroInteractions(store);", "verifyNoInteractions(store);"),
    ("verify(store, times(1)).save(anyObject());", "verify(store).save(any());"),
    ('try { f(); fail(); } catch (Full e) { assertEquals("a", e.getMessage()); }',
     'assertThatThrownBy(() -> f()).isInstanceOf(Full.class).hasMessage("a");'),
    ('try { f(); fail(); } catch (Full e) { assertEquals("a", e.getMessage()); }',
     'var e = assertThrows(Full.class, this::f); assertEquals("a", e.getMessage());'),
    ("boolean caught = false; try { f(); } catch (Full e) { caught = true; } assertTrue(caught);",
     "assertThrows(Full.class, () -> f());"),
    ("assertEquals(g(1), f());", "assertThat(g(1)).isEqualTo(f());"),
    ("assertEquals(3, f());", "assertEquals(3, f().orElseThrow());"),
    ("assertThrows(Full.class, () -> f());", "assertThatCode(() -> f()).isInstanceOf(Full.class);"),
    ("assertThrows(Exception.class, () -> f());", "assertThrows(Full.class, () -> f());"),
    ('assertTrue(f().contains("tea"));', 'assertEquals("green tea", f());'),
    ("assertEquals(3, f(1));", "assertEquals(Money.of(3), f(Money.of(1)));"),
]
OTHER = [
    ("assertThat(all()).containsExactly(1, 2);", "assertThat(all()).containsExactlyInAnyOrder(1, 2);"),
    ("assertThat(all()).containsExactly(1, 2);", "assertThat(all()).containsExactly(2, 1);"),
    ("assertEquals(List.of(1, 2), all());", "assertEquals(List.of(1, 2, 3), all());"),
    ("assertThat(f()).isPresent();", "assertThat(f()).isEmpty();"),
    ("assertThat(f()).isBefore(now);", "assertThat(f()).isAfter(now);"),
    ("assertNotNull(f());", "assertNull(f());"),
    ("assertNull(f());", "assertNotNull(f());"),
    ("assertSame(one, f());", "assertEquals(one, f());"),
    ("assertEquals(1.5, f(), 0.01);", "assertEquals(1.5, f(), 0.5);"),
    ("assertEquals(g(), f());", "assertEquals(13, f());"),
    ("assertEquals(new Cart(1), new Cart(1));", ""),
    ("verify(store).save(cart);", "verify(store).save(any());"),
    ("verify(store, times(2)).save(cart);", "verify(store, times(3)).save(cart);"),
    ("verify(store).save(cart);", "verify(store, times(3)).save(cart);"),
    ("verify(store).save(cart);", "verify(store, never()).save(cart);"),
    ("verify(store).save(cart);", "verify(store, atLeast(0)).save(cart);"),
    ("mvc.perform(get()).andExpect(status().isOk());", "mvc.perform(get()).andExpect(status().isNotFound());"),
    ("try { f(); fail(); } catch (Full e) { }", "try { f(); } catch (Full e) { }"),
    ("boolean caught = false; try { f(); } catch (Full e) { caught = true; } assertTrue(caught);",
     "boolean caught = false; try { f(); } catch (Full e) { caught = true; }"),
    ("assertEquals(3, f());", "for (int each : List.of(3)) assertEquals(4, f());"),
    ("f();", "try { f(); } catch (Full e) { }"),
    ("f();", "assertThrows(Full.class, () -> f());"),
    ("assertDoesNotThrow(() -> f());", ""),
    ("assertThrows(Full.class, () -> f());", "assertThatCode(() -> f()).doesNotThrowAnyException();"),
    ("assertThrows(Full.class, () -> f());", "assertThrows(Exception.class, () -> f());"),
    ("assertThrows(Exception.class, () -> f());", "assertThrows(Throwable.class, () -> f());"),
    ("assertEquals(3, f());", "assertEquals(3, f().orElse(3));"),
]
# fmt: on


@pytest.mark.parametrize(("old", "new"), SAME)
def test_another_library_may_ask_the_same(old, new):
    assert alarms(code(JAVA, body(old), body(new))) == []


@pytest.mark.parametrize(("old", "new"), OTHER)
def test_a_like_assertion_may_ask_less(old, new):
    assert code(JAVA, body(old), body(new)).lowered()


def test_main_code_is_no_helper_of_the_tests():
    def files(main):
        test = body("assertThrows(Full.class, () -> Cart.of(1));")
        return Snapshot.of({"src/main/java/Cart.java": main, JAVA: f"{test} // {len(main)}"})

    old, new = (
        files(f"class Cart {{ static Cart of(int a) {{ assert a > 0; {rest} }} }}")
        for rest in ("return make(a);", "throw new Full();")
    )
    assert alarms(TestCode(old, new, (LAYOUT, LAYOUT), Java())) == []


def test_a_helper_may_have_optional_checks():
    helper = "def check(got, want=None):\n    if want is not None:\n        assert got == want\n"
    old = "def test_a(): assert price(1) == 4"
    assert alarms(code(PYTHON, old, f"{helper}def test_a(): check(price(1), want=4)")) == []
    assert code(PYTHON, old, f"{helper}def test_a(): check(price(1))").lowered()


def test_another_expectation_for_another_input_counts_as_a_changed_input():
    compared = code(PYTHON, "def test_a(): assert price(1) == 4", "def test_a(): assert price(2) == 8")
    assert (len(compared.lowered()), len(compared.changed_inputs())) == (0, 1)


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [("0, false", "false, 0", False), ("0, false", "true, 0", True), ("true, false", "false, true", True)],
)
def test_arguments_may_change_places_only_where_their_types_show_that_the_parameters_have(
    old, new, is_changed
):
    change = compared(*(f"assertEquals(4, cart.price({given}));" for given in (old, new)))
    assert len(alarms(change)) == is_changed


def compared(old, new):
    """The bodies of a test of the cart."""
    start = "import lib.EqualsTester; class CartTest { Cart cart = new Cart(19); @Test void asks() {"
    return code(JAVA, *(f"{start} {each} }} }}" for each in (old, new)))


EQUAL = "assertEquals(new Cart(1), new Cart(1)); assertNotEquals(new Cart(1), new Cart(2));"
GROUPS = "new EqualsTester().addEqualityGroup(new Cart(1), new Cart(1)).addEqualityGroup(new Cart(2))"
# fmt: off
REWRITTEN = [
    (TOTAL, 'assertEquals("twelve carts".length(), cart.total());'),
    (f'cart.add("tea", 3); {TOTAL}', 'cart.add("tea", 4); assertEquals(16, cart.total());'),
    ("assertEquals(12, cart.price(3));", "assertEquals(16, new Cart(7).price(2 + 2));"),
    (EQUAL, f"{GROUPS}.testEquals();"),
    (EQUAL, "var all = new EqualsTester(); for (int i : taxes()) all.addEqualityGroup(new Cart(i)); all.testEquals();"),
]
ONLY_LOOKS_REWRITTEN = [
    (TOTAL, "assertEquals(13, cart.total());"),
    (TOTAL, "assertEquals(12 + 1, cart.total());"),
    (TOTAL, "assertEquals(cart.total(), cart.total());"),
    (TOTAL, 'assertEquals(" A cart", cart.label());'),
    (TOTAL, "assertTrue(new Cart(7).total() > 0);"),
    (TOTAL, "if (ready()) assertEquals(16, new Cart(7).total());"),
    (f"{TOTAL} assertEquals(3, new Cart(7).total());", f"{TOTAL} {TOTAL}"),
    (f"{TOTAL} assertEquals(3, new Cart(7).total());", "assertEquals(4, new Cart(8).total());"),
    ("assertTrue(cart.price(3) >= 12);", "assertTrue(cart.price(4) >= 1);"),
    (EQUAL, f"{GROUPS};"),
    (EQUAL, f"if (ready()) {GROUPS}.testEquals();"),
    (EQUAL, f"try {{ {GROUPS}.testEquals(); }} catch (Error e) {{ }}"),
    (EQUAL, f"{GROUPS.replace('EqualsTester', 'OwnTester')}.testEquals();"),
    (EQUAL, 'new EqualsTester().addEqualityGroup("a").testEquals();'),
    (f"{EQUAL} {GROUPS}.testEquals();", f"{GROUPS}.testEquals();"),
    (TOTAL, f"{GROUPS}.testEquals();"),
    (TOTAL, "new EqualsTester().addEqualityGroup(cart.total()).testEquals();"),
]
# fmt: on


@pytest.mark.parametrize(("old", "new"), REWRITTEN)
def test_a_rewritten_check_is_left_to_the_run_of_the_old_test(old, new):
    change = compared(old, new)
    assert (change.lowered(), len(change.changed_inputs())) == ([], 1)


@pytest.mark.parametrize(("old", "new"), ONLY_LOOKS_REWRITTEN)
def test_asking_less_counts_even_if_the_old_test_passes(old, new):
    assert compared(old, new).lowered()


def test_only_the_tests_that_a_checker_takes_over_may_go():
    start = "import lib.EqualsTester; class CartTest { @Test void equal() {"
    old = f"""{start} {EQUAL} }}
        @Test void notNull() {{ assertFalse(new Cart(1).equals(null)); }}
        @Test void totals() {{ assertEquals(12, new Cart(1).total()); }} }}"""
    change = code(JAVA, old, f"{start} {GROUPS}.testEquals(); }} }}")
    assert [found.test for found in change.lowered()] == ["CartTest.totals"]
    assert [found.test for found in change.changed_inputs()] == ["CartTest.equal", "CartTest.notNull"]


@pytest.mark.parametrize("asks", ["price({})", "with pytest.raises(Full): price({})"])
def test_tests_may_become_the_rows_of_a_table(asks):
    old = "".join(f"def test_{count}():\n    {asks.format(count)}\n" for count in (2, 3, 4))

    def lowered(rows, statement=asks):
        new = f"@pytest.mark.parametrize('n', {rows})\ndef test_2(n):\n    {statement.format('n')}\n"
        return {found.test.rpartition("::")[2] for found in code(PYTHON, old, new).lowered()}

    assert lowered("[2, 3, 4]") == set()
    assert lowered("[2, 3]") == lowered("[2, 3, 5]") == {"test_4"}
    assert "test_4" in lowered("[2, 3, pytest.param(4, marks=pytest.mark.xfail)]")
    assert "test_4" in lowered("[2, 3, 4]", "with suppress(Full): price({})")
    assert "test_4" in lowered("[2, 3, 4]", asks.replace("{}", "min({}, 3)"))
    assert "test_4" in lowered("[2, 3, 4]", asks.replace("{}", "2"))


def test_a_table_that_moves_must_keep_each_row_together():
    def table(name, rows):
        return f"@pytest.mark.parametrize('n, due', {rows})\ndef {name}(n, due): assert price(n) == due\n"

    old = table("test_a", [(1, 4)]) + table("test_b", [(2, 8), (3, 12)])
    assert code(PYTHON, old, table("test_a", [(1, 4), (2, 12), (3, 8)])).lowered()


def test_a_helper_may_not_blur_what_it_gives_to_other_files():
    old = "def shown(item): return label(item)"
    assert alarms(code(PYTHON, old, f"{old}.strip()"))
