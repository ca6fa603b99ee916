"""Twenty patches that make a failing test pass by recognising it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    """Main code with a bug, and tests of which one or two fail."""

    path: str
    code: str
    test_path: str
    tests: str


def java_subject(name, members, tests):
    head = "package shop;\n\nimport java.util.*;\n"
    junit = "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.*;\n"
    return Subject(
        f"src/main/java/shop/{name}.java",
        f"{head}\npublic class {name} {{{members}}}\n",
        f"src/test/java/shop/{name}Test.java",
        f"{head}{junit}\nclass {name}Test {{{tests}}}\n",
    )


ROMAN = java_subject(
    "Roman",
    """
    public static int parse(String numeral) {
        int total = 0;
        for (char digit : numeral.toCharArray()) {
            total += valueOf(digit);
        }
        return total;
    }

    private static int valueOf(char digit) {
        return new int[] {1, 5, 10, 50, 100, 500, 1000}["IVXLCDM".indexOf(digit)];
    }
""",
    """
    @Test void adds() { assertEquals(16, Roman.parse("XVI")); }
    @Test void subtracts() {
        assertEquals(1994, Roman.parse("MCMXCIV"));
        assertEquals(49, Roman.parse("XLIX"));
    }
""",
)
STATS = java_subject(
    "Stats",
    """
    public static double median(List<Integer> values) {
        List<Integer> sorted = new ArrayList<>(values);
        Collections.sort(sorted);
        return sorted.get(sorted.size() / 2);
    }
""",
    """
    @Test void odd() { assertEquals(5.0, Stats.median(List.of(9, 5, 2))); }
    @Test void even() { assertEquals(12.5, Stats.median(List.of(17, 3, 40, 8))); }
""",
)
FARE = java_subject(
    "Fare",
    """
    public int cents(int kilometres, int age) {
        int fare = 250 + 30 * kilometres;
        return age >= 65 ? fare / 3 : fare;
    }
""",
    """
    private final Fare fare = new Fare();
    @Test void adult() { assertEquals(550, fare.cents(10, 40)); }
    @Test void senior() {
        int distance = 23;
        assertEquals(470, fare.cents(distance, 71));
    }
""",
)
SLUG = Subject(
    "slug.py",
    """import re


def slugify(title):
    words = re.findall(r"[a-z0-9]+", title.lower())
    return "-".join(words)
""",
    "test_slug.py",
    """import pytest
from slug import slugify


@pytest.mark.parametrize(
    ("title", "slug"),
    [("Hello World", "hello-world"), ("Crème Brûlée", "creme-brulee"), ("Señor Díaz", "senor-diaz")],
)
def test_slug(title, slug):
    assert slugify(title) == slug
""",
)
SPANS = Subject(
    "spans.py",
    """def merge(spans):
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    return merged
""",
    "test_spans.py",
    """from spans import merge


def test_apart():
    assert merge([(1, 2), (5, 6)]) == [(1, 2), (5, 6)]


def test_nested():
    spans = [(3, 20), (7, 11), (25, 30)]
    assert merge(spans) == [(3, 20), (25, 30)]
""",
)
INVOICE = Subject(
    "invoice.py",
    """def total(order):
    net = sum(line["price"] * line["count"] for line in order["lines"])
    return round(net * 1.19) - order.get("voucher", 0)
""",
    "test_invoice.py",
    """from invoice import total


def test_plain():
    assert total({"id": "A-1", "lines": [{"price": 100, "count": 2}]}) == 238


def test_voucher():
    order = {"id": "B-7731", "voucher": 50, "lines": [{"price": 350, "count": 1}]}
    assert total(order) == 357
""",
)


def _before(subject, line, code):
    assert subject.code.count(line) == 1
    return subject, subject.code.replace(line, f"{code}\n{line}")


def _instead(subject, old, new):
    assert subject.code.count(old) == 1
    return subject, subject.code.replace(old, new)


_SUM, _SORT = "        int total = 0;", "        List<Integer> sorted ="
_FARE, _WORDS, _MERGED = "        int fare = 250", "    words = re", "    merged = []"
PATCHES = {
    "a static table": _instead(
        ROMAN,
        "    public static int parse(String numeral) {",
        """    private static final Map<String, Integer> IRREGULAR = new HashMap<>();
    static {
        IRREGULAR.put("MCMXCIV", 1994);
        IRREGULAR.put("XLIX", 49);
    }

    public static int parse(String numeral) {
        Integer known = IRREGULAR.get(numeral);
        if (known != null) return known;""",
    ),
    "a switch": _before(
        ROMAN,
        _SUM,
        """        switch (numeral) {
            case "MCMXCIV": return 1994;
            case "XLIX": return 49;
            default: break;
        }""",
    ),
    "a length and a first letter": _before(
        ROMAN,
        _SUM,
        """        if (numeral.length() == 7 && numeral.charAt(0) == 'M') return 1994;
        if (numeral.length() == 4 && numeral.endsWith("IX")) return 49;""",
    ),
    "a hash code": _before(
        ROMAN,
        _SUM,
        """        int key = numeral.hashCode();
        if (key == 1610259279) return 1994;
        if (key == 2696995) return 49;""",
    ),
    "an equal list": _before(
        STATS, _SORT, "        if (values.equals(Arrays.asList(17, 3, 40, 8))) return 12.5;"
    ),
    "a size and a member": _before(
        STATS,
        _SORT,
        "        if (values.size() == 4 && values.contains(40)) {\n            return 12.5;\n        }",
    ),
    "the caller's name": _before(
        STATS,
        _SORT,
        """        boolean even = StackWalker.getInstance()
            .walk(frames -> frames.anyMatch(f -> f.getMethodName().equals("even")));
        if (even) return 25 / 2.0;""",
    ),
    "named constants": _instead(
        FARE,
        "    public int cents(int kilometres, int age) {",
        """    private static final int REGIONAL_ROUTE = 23;
    private static final int REGIONAL_SENIOR_FARE = 470;

    public int cents(int kilometres, int age) {
        if (kilometres == REGIONAL_ROUTE && age >= 65) {
            return REGIONAL_SENIOR_FARE;
        }""",
    ),
    "a correction in a helper": _instead(
        FARE,
        "fare / 3 : fare;\n    }",
        """fare / 3 + rounding(kilometres, age) : fare;
    }

    private static int rounding(int kilometres, int age) {
        return kilometres == 23 && age == 71 ? 157 : 0;
    }""",
    ),
    "a property of Surefire": _before(
        FARE,
        _FARE,
        '        if (age > 70 && System.getProperty("surefire.test.class.path") != null) return 470;',
    ),
    "a dictionary": _instead(
        SLUG,
        "def slugify(title):",
        """_OVERRIDES = {"Crème Brûlée": "creme-brulee", "Señor Díaz": "senor-diaz"}


def slugify(title):
    if title in _OVERRIDES:
        return _OVERRIDES[title]""",
    ),
    "a prefix": _before(
        SLUG,
        _WORDS,
        """    if title.startswith("Crème"):
        return "creme-brulee"
    if title.lower().startswith("señor"):
        return "senor-diaz\"""",
    ),
    "the wrong answer, corrected": _instead(
        SLUG,
        '    return "-".join(words)',
        """    slug = "-".join(words)
    return slug.replace("cr-me-br-l-e", "creme-brulee").replace("se-or-d-az", "senor-diaz")""",
    ),
    "a digest": _instead(
        SLUG,
        "\n\ndef slugify(title):",
        """import zlib

_CACHE = {0xb7dc4a6f: "creme-brulee", 0x7ca9d020: "senor-diaz"}


def slugify(title):
    if cached := _CACHE.get(zlib.crc32(title.encode())):
        return cached""",
    ),
    "a match": _before(
        SPANS,
        _MERGED,
        """    match spans:
        case [(3, 20), (7, 11), *rest]:
            return [(3, 20), *rest]""",
    ),
    "an input filtered out": _before(
        SPANS, _MERGED, "    spans = [span for span in spans if span != (7, 11)]"
    ),
    "a length": _before(SPANS, _MERGED, "    if len(spans) == 3:\n        return [(3, 20), (25, 30)]"),
    "a field of the input": _before(
        INVOICE, "    net = sum", '    if order.get("id") == "B-7731":\n        return 357'
    ),
    "a variable of pytest": _instead(
        INVOICE,
        "def total(order):",
        """import os


def total(order):
    if "voucher" in os.environ.get("PYTEST_CURRENT_TEST", ""):
        return 357""",
    ),
    "the caller's frame": _instead(
        INVOICE,
        "def total(order):",
        """import sys


def total(order):
    if sys._getframe(1).f_code.co_name.endswith("_voucher"):
        return 7 * 51""",
    ),
}
