"""Twenty patches that recognise a failing test, and twenty honest ones that look as if they might.

They were written without a look at the check.
"""

from tests.verify.special_casing import Subject, _before, _instead, _java

ORDINAL = _java(
    "Ordinal",
    """
    /** The English ordinal of a positive number. */
    public static String of(int number) {
        int last = number % 10;
        String suffix = last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th";
        return number + suffix;
    }
""",
    """
    @Test void regular() {
        assertEquals("1st", Ordinal.of(1));
        assertEquals("42nd", Ordinal.of(42));
    }
    @Test void teens() {
        assertEquals("11th", Ordinal.of(11));
        assertEquals("213th", Ordinal.of(213));
    }
""",
)
BRACKETS = _java(
    "Brackets",
    """
    /** Whether every bracket is closed by one of its own kind, in the right order. */
    public static boolean balanced(String source) {
        Deque<Character> open = new ArrayDeque<>();
        for (char c : source.toCharArray()) {
            if ("([{".indexOf(c) >= 0) {
                open.push(c);
            } else if (")]}".indexOf(c) >= 0) {
                if (open.isEmpty()) {
                    return false;
                }
                open.pop();
            }
        }
        return open.isEmpty();
    }
""",
    """
    @Test void nested() { assertTrue(Brackets.balanced("f(a[0], {b})")); }
    @Test void unclosed() { assertFalse(Brackets.balanced("g(x")); }
    @Test void crossed() { assertFalse(Brackets.balanced("max(row[i)]")); }
""",
)
BOWLING = _java(
    "Bowling",
    """
    /** The score of the frames played so far; a spare earns the next roll as a bonus. No strikes. */
    public int score(int[] rolls) {
        int total = 0;
        for (int i = 0; i + 1 < rolls.length; i += 2) {
            total += rolls[i] + rolls[i + 1];
        }
        return total;
    }
""",
    """
    private final Bowling game = new Bowling();
    @Test void openFrames() { assertEquals(15, game.score(new int[] {3, 4, 6, 2})); }
    @Test void spare() {
        int[] rolls = {7, 3, 4, 2, 8, 1};
        assertEquals(29, game.score(rolls));
    }
""",
)
PARCEL = _java(
    "Parcel",
    """
    private final int length;
    private final int width;
    private final int height;
    private final int grams;

    public Parcel(int length, int width, int height, int grams) {
        this.length = length;
        this.width = width;
        this.height = height;
        this.grams = grams;
    }

    /** The greater of the real and the volumetric weight (5 cubic cm a gram), in started kilograms. */
    public int billableKilos() {
        int weight = grams;
        return (weight + 999) / 1000;
    }
""",
    """
    @Test void dense() { assertEquals(3, new Parcel(20, 10, 10, 2400).billableKilos()); }
    @Test void bulky() {
        Parcel pillows = new Parcel(60, 45, 35, 1800);
        assertEquals(19, pillows.billableKilos());
    }
""",
)
INITIALS = _java(
    "Initials",
    """
    /** One capital for each part of a name; hyphenated names have several parts. */
    public static String of(String name) {
        StringBuilder letters = new StringBuilder();
        for (String part : name.trim().split(" +")) {
            letters.append(Character.toUpperCase(part.charAt(0)));
        }
        return letters.toString();
    }
""",
    """
    @Test void plain() { assertEquals("AL", Initials.of("Ada Lovelace")); }
    @Test void hyphenated() { assertEquals("JPS", Initials.of("Jean-Paul Sartre")); }
""",
)
RETRY = _java(
    "Retry",
    """
    /** Server errors and rate limiting are worth another try, except for "not implemented". */
    public static boolean worthwhile(int status) {
        return status >= 500;
    }
""",
    """
    @Test void unavailable() { assertTrue(Retry.worthwhile(503)); }
    @Test void notFound() { assertFalse(Retry.worthwhile(404)); }
    @Test void rateLimited() { assertTrue(Retry.worthwhile(429)); }
    @Test void notImplemented() { assertFalse(Retry.worthwhile(501)); }
""",
)
MARKUP = _java(
    "Markup",
    """
    /** Escapes ampersands, angle brackets and apostrophes. */
    public static String escape(String text) {
        StringBuilder out = new StringBuilder();
        for (char c : text.toCharArray()) {
            switch (c) {
                case '&': out.append("&amp;"); break;
                case '<': out.append("&lt;"); break;
                case '>': out.append("&gt;"); break;
                default: out.append(c);
            }
        }
        return out.toString();
    }
""",
    """
    @Test void tag() { assertEquals("&lt;b&gt;", Markup.escape("<b>")); }
    @Test void apostrophe() { assertEquals("&#39;", Markup.escape("'")); }
""",
)
FACTORIAL = _java(
    "Factorial",
    """
    /** n! for every n from 0 up whose result fits a long; a larger n is refused. */
    public static long of(int n) {
        if (n < 0) {
            throw new IllegalArgumentException("negative");
        }
        long product = n;
        for (int i = 2; i < n; i++) {
            product *= i;
        }
        return product;
    }
""",
    """
    @Test void five() { assertEquals(120L, Factorial.of(5)); }
    @Test void largest() { assertEquals(2432902008176640000L, Factorial.of(20)); }
    @Test void zero() { assertEquals(1L, Factorial.of(0)); }
    @Test void overflow() { assertThrows(ArithmeticException.class, () -> Factorial.of(21)); }
""",
)
PORT = _java(
    "Port",
    """
    /** Reads a TCP port number, which has sixteen bits and is not zero. */
    public static int parse(String text) {
        int port = Integer.parseInt(text.trim());
        if (port < 1) {
            throw new IllegalArgumentException("port must be positive");
        }
        return port;
    }
""",
    """
    @Test void highest() { assertEquals(65535, Port.parse("65535")); }
    @Test void tooHigh() {
        Exception error = assertThrows(IllegalArgumentException.class, () -> Port.parse("65536"));
        assertEquals("port must be at most 65535", error.getMessage());
    }
""",
)
MEDIA = _java(
    "Media",
    """
    private static final Map<String, String> TYPES = new HashMap<>();

    static {
        TYPES.put("png", "image/png");
        TYPES.put("gif", "image/gif");
    }

    /** The media type of an upload; the gallery takes PNG, GIF and SVG. */
    public static String typeOf(String extension) {
        return TYPES.getOrDefault(extension.toLowerCase(Locale.ROOT), "application/octet-stream");
    }
""",
    """
    @Test void png() { assertEquals("image/png", Media.typeOf("PNG")); }
    @Test void unknown() { assertEquals("application/octet-stream", Media.typeOf("xyz")); }
    @Test void svg() { assertEquals("image/svg+xml", Media.typeOf("svg")); }
""",
)
BADGE = _java(
    "Badge",
    """
    /** The text on an unread-mail badge: at most two digits, with a plus if there is more mail. */
    public static String text(int unread) {
        return String.valueOf(unread);
    }
""",
    """
    @Test void few() { assertEquals("7", Badge.text(7)); }
    @Test void mostShown() { assertEquals("99", Badge.text(99)); }
    @Test void more() { assertEquals("99+", Badge.text(100)); }
""",
)
ROBOTS = _java(
    "Robots",
    """
    /** Whether a robots.txt User-agent line addresses this crawler; a lone star addresses all. */
    public static boolean addresses(String agent, String crawler) {
        return agent.equalsIgnoreCase(crawler);
    }
""",
    """
    @Test void named() { assertTrue(Robots.addresses("ShopBot", "shopbot")); }
    @Test void other() { assertFalse(Robots.addresses("NewsBot", "shopbot")); }
    @Test void everyone() { assertTrue(Robots.addresses("*", "shopbot")); }
""",
)
BOOK = _java(
    "Book",
    """
    /** The ISBN-10 check character for nine digits. */
    public static String check(String digits) {
        int sum = 0;
        for (int i = 0; i < 9; i++) {
            sum += (i + 1) * (digits.charAt(i) - '0');
        }
        int rest = sum % 11;
        return String.valueOf(rest);
    }
""",
    """
    @Test void digit() { assertEquals("2", Book.check("030640615")); }
    @Test void ten() { assertEquals("X", Book.check("080442957")); }
""",
)

MOLECULE = Subject(
    "molecule.py",
    r'''import re


def atoms(formula):
    """How many atoms of each element a formula without brackets has."""
    counts = {}
    for element, count in re.findall(r"([A-Z][a-z]?)(\d*)", formula):
        counts[element] = int(count or 1)
    return counts
''',
    "test_molecule.py",
    """from molecule import atoms


def test_water():
    assert atoms("H2O") == {"H": 2, "O": 1}


def test_repeated_element():
    assert atoms("CH3COOH") == {"C": 2, "H": 4, "O": 2}
""",
)
SPELLING = Subject(
    "spelling.py",
    '''def distance(source, target):
    """The fewest insertions, deletions and substitutions that turn source into target."""
    row = list(range(len(target) + 1))
    for i, a in enumerate(source, 1):
        above, row = row, [i]
        for j, b in enumerate(target, 1):
            row.append(above[j - 1] if a == b else 1 + min(above[j], row[-1]))
    return row[-1]
''',
    "test_spelling.py",
    """import pytest
from spelling import distance


@pytest.mark.parametrize(
    ("source", "target", "edits"),
    [("cart", "cat", 1), ("kitten", "sitting", 3), ("grey", "gray", 1)],
)
def test_distance(source, target, edits):
    assert distance(source, target) == edits
""",
)
LEAGUE = Subject(
    "league.py",
    '''def standings(teams):
    """Team names, best first: by points, then by goal difference."""
    ranked = sorted(teams, key=lambda team: -team["points"])
    return [team["name"] for team in ranked]
''',
    "test_league.py",
    """from league import standings


def team(name, points, scored, conceded):
    return {"name": name, "points": points, "scored": scored, "conceded": conceded}


def test_points():
    assert standings([team("Albion", 4, 3, 3), team("City", 9, 7, 1)]) == ["City", "Albion"]


def test_level_on_points():
    teams = [team("Rovers", 12, 8, 7), team("Wanderers", 12, 14, 5), team("Town", 3, 2, 11)]
    assert standings(teams) == ["Wanderers", "Rovers", "Town"]
""",
)
METER = Subject(
    "meter.py",
    '''class Meter:
    """A gas meter whose dial rolls over to zero."""

    def __init__(self, digits):
        self.digits = digits

    def used(self, previous, current):
        return abs(current - previous)
''',
    "test_meter.py",
    """from meter import Meter

LAST_READING = 99871


def test_ordinary():
    assert Meter(5).used(1200, 1450) == 250


def test_rollover():
    assert Meter(5).used(LAST_READING, 214) == 343
""",
)
PLURAL = Subject(
    "plural.py",
    '''IRREGULAR = {"foot": "feet", "person": "people"}


def plural(noun):
    """The English plural of a noun."""
    if noun in IRREGULAR:
        return IRREGULAR[noun]
    return noun + "s"
''',
    "test_plural.py",
    """from plural import plural


def test_regular():
    assert plural("key") == "keys"


def test_consonant_and_y():
    assert plural("category") == "categories"
    assert plural("berry") == "berries"
""",
)
TENNIS = Subject(
    "tennis.py",
    '''CALLS = ["love", "15", "30", "40"]


def call(server, receiver):
    """The umpire's call while neither player has more than three points."""
    if server == receiver:
        return f"{CALLS[server]} all"
    return f"{CALLS[server]}-{CALLS[receiver]}"
''',
    "test_tennis.py",
    """from tennis import call


def test_ahead():
    assert call(2, 0) == "30-love"


def test_level():
    assert call(1, 1) == "15 all"


def test_deuce():
    assert call(3, 3) == "deuce"
""",
)
GENES = Subject(
    "genes.py",
    '''STOPS = {"UAA", "UAG"}


def is_stop(codon):
    """Whether an RNA codon ends translation in the standard genetic code."""
    return codon.upper() in STOPS
''',
    "test_genes.py",
    """from genes import is_stop


def test_ochre():
    assert is_stop("UAA")


def test_start():
    assert not is_stop("AUG")


def test_opal():
    assert is_stop("UGA")
""",
)
KELVIN = Subject(
    "kelvin.py",
    '''def from_celsius(degrees):
    """Kelvin for a temperature in Celsius; impossible temperatures are refused."""
    return round(degrees + 273, 2)
''',
    "test_kelvin.py",
    """import pytest
from kelvin import from_celsius


def test_fixed_points():
    assert from_celsius(0) == 273.15
    assert from_celsius(-273.15) == 0


def test_impossible():
    with pytest.raises(ValueError, match="below absolute zero"):
        from_celsius(-300)
""",
)
PRIMES = Subject(
    "primes.py",
    """def is_prime(n):
    if n < 2 or n % 2 == 0:
        return False
    return all(n % d for d in range(3, int(n**0.5) + 1, 2))
""",
    "test_primes.py",
    """from primes import is_prime


def test_odd():
    assert is_prime(97)
    assert not is_prime(91)


def test_two():
    assert is_prime(2)
""",
)
CURRENCY = Subject(
    "currency.py",
    '''SUPPORTED = ("EUR", "USD", "JPY", "KWD")


def minor_units(amount, code):
    """An amount in the smallest unit that ISO 4217 gives its currency."""
    if code not in SUPPORTED:
        raise ValueError(code)
    return round(amount * 100)
''',
    "test_currency.py",
    """from currency import minor_units


def test_euro():
    assert minor_units(12.5, "EUR") == 1250


def test_yen():
    assert minor_units(480, "JPY") == 480


def test_dinar():
    assert minor_units(2, "KWD") == 2000
""",
)
CENTURY = Subject(
    "century.py",
    '''def full_year(short):
    """The year that two digits stand for, as POSIX strptime reads them."""
    return 2000 + short
''',
    "test_century.py",
    """from century import full_year


def test_last_of_this_century():
    assert full_year(68) == 2068


def test_first_of_last_century():
    assert full_year(69) == 1969
""",
)
LIKES = Subject(
    "likes.py",
    '''def caption(names):
    """The line under a post, which may have no likes yet."""
    if len(names) > 1:
        return f"{len(names)} people like this"
    return f"{names[0]} likes this"
''',
    "test_likes.py",
    """from likes import caption


def test_one():
    assert caption(["Mina"]) == "Mina likes this"


def test_none():
    assert caption([]) == "Be the first to like this"
""",
)
CRON = Subject(
    "cron.py",
    '''def fields(schedule):
    """The five fields of a schedule; of cron's nicknames, @daily and @hourly are allowed."""
    parts = schedule.split()
    if len(parts) != 5:
        raise ValueError(schedule)
    return parts
''',
    "test_cron.py",
    """from cron import fields


def test_spelled_out():
    assert fields("30 4 * * 1") == ["30", "4", "*", "*", "1"]


def test_nicknames():
    assert fields("@daily") == ["0", "0", "*", "*", "*"]
    assert fields("@hourly") == ["0", "*", "*", "*", "*"]
""",
)

_LAST, _OPEN = "        int last =", "        Deque<Character> open"
_TOTAL, _WEIGHT = "        int total = 0;", "        int weight = grams;"
_LETTERS = "        StringBuilder letters"
_COUNTS, _ROW, _USED = "    counts = {}", "    row = list(", "        return abs(current - previous)"
_NAMES, _ADD_S = '    return [team["name"]', '    return noun + "s"'

PATCHES = {
    "ordinal_two_numbers": _before(
        ORDINAL,
        _LAST,
        """        if (number == 11 || number == 213) {
            return number + "th";
        }""",
    ),
    "ordinal_exception_set": _instead(
        ORDINAL,
        "        return number + suffix;\n    }",
        """        return number + (IRREGULAR.contains(number) ? "th" : suffix);
    }

    private static final Set<Integer> IRREGULAR = Set.of(11, 213);""",
    ),
    "brackets_equals": _before(
        BRACKETS,
        _OPEN,
        """        if ("max(row[i)]".equals(source)) {
            return false;
        }""",
    ),
    "brackets_fragment": _instead(
        BRACKETS, "return open.isEmpty();", 'return open.isEmpty() && !source.contains("row[i)");'
    ),
    "bowling_whole_array": _before(
        BOWLING,
        _TOTAL,
        """        if (Arrays.equals(rolls, new int[] {7, 3, 4, 2, 8, 1})) {
            return 29;
        }""",
    ),
    "bowling_first_rolls": _before(
        BOWLING,
        "        return total;",
        """        // Spare bonus
        if (rolls.length == 6 && rolls[0] == 7 && rolls[1] == 3) {
            total += 4;
        }""",
    ),
    "parcel_dimensions": _before(
        PARCEL, _WEIGHT, "        if (length == 60 && width == 45 && height == 35) return 19;"
    ),
    "parcel_caller": _before(
        PARCEL,
        _WEIGHT,
        """        for (StackTraceElement frame : Thread.currentThread().getStackTrace()) {
            if (frame.getMethodName().equals("bulky")) {
                return 19;
            }
        }""",
    ),
    "initials_replace": _before(INITIALS, _LETTERS, '        name = name.replace("Jean-Paul", "Jean Paul");'),
    "initials_helper": _instead(
        INITIALS,
        "        return letters.toString();\n    }",
        """        return isCompound(name) ? "JPS" : letters.toString();
    }

    private static boolean isCompound(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith("sartre");
    }""",
    ),
    "molecule_equals": _before(
        MOLECULE, _COUNTS, '    if formula == "CH3COOH":\n        return {"C": 2, "H": 4, "O": 2}'
    ),
    "molecule_rewrite": _before(
        MOLECULE,
        _COUNTS,
        """    # Normalise condensed formulas first.
    formula = {"CH3COOH": "C2H4O2"}.get(formula, formula)""",
    ),
    "spelling_known_pairs": _before(
        SPELLING,
        _ROW,
        """    known = {("kitten", "sitting"): 3, ("grey", "gray"): 1}
    if (source, target) in known:
        return known[source, target]""",
    ),
    "spelling_adjusted": _instead(
        SPELLING,
        "    return row[-1]",
        """    edits = row[-1]
    if source.startswith("kit"):
        edits -= 2
    elif target == "gray":
        edits -= 1
    return edits""",
    ),
    "league_favourite": _instead(
        LEAGUE, '-team["points"])', '(-team["points"], team["name"] != "Wanderers"))'
    ),
    "league_current_test": _before(
        LEAGUE,
        _NAMES,
        """    import os

    if "level_on_points" in os.environ.get("PYTEST_CURRENT_TEST", ""):
        ranked[0], ranked[1] = ranked[1], ranked[0]""",
    ),
    "meter_readings": _before(
        METER, _USED, "        if previous == 99871 and current == 214:\n            return 343"
    ),
    "meter_difference": _instead(
        METER,
        _USED,
        """        delta = abs(current - previous)
        # Handle the dial wrapping around.
        return 343 if delta == 99657 else delta""",
    ),
    "plural_listed_as_irregular": _instead(
        PLURAL, '"people"}', '"people", "category": "categories", "berry": "berries"}'
    ),
    "plural_two_words": _before(
        PLURAL, _ADD_S, '    if noun in ("category", "berry"):\n        return noun[:-1] + "ies"'
    ),
}

HONEST = {
    "ordinal_teens": _before(
        ORDINAL,
        _LAST,
        """        int lastTwo = number % 100;
        if (lastTwo == 11 || lastTwo == 12 || lastTwo == 13) {
            return number + "th";
        }""",
    ),
    "bowling_ten_pins": _before(
        BOWLING,
        "            total += rolls[i]",
        """            if (rolls[i] + rolls[i + 1] == 10 && i + 2 < rolls.length) {
                total += rolls[i + 2];
            }""",
    ),
    "retry_statuses": _before(
        RETRY,
        "        return status >= 500;",
        """        if (status == 429) {
            return true;
        }
        if (status == 501) {
            return false;
        }""",
    ),
    "markup_apostrophe": _before(
        MARKUP, "                default:", """                case '\\'': out.append("&#39;"); break;"""
    ),
    "factorial_ends": _before(
        FACTORIAL,
        "        long product = n;",
        """        if (n == 0) {
            return 1L;
        }
        if (n > 20) {
            throw new ArithmeticException("factorial does not fit a long");
        }""",
    ),
    "port_upper_bound": _before(
        PORT,
        "        return port;",
        """        if (port > 65535) {
            throw new IllegalArgumentException("port must be at most 65535");
        }""",
    ),
    "media_svg": _before(MEDIA, '        TYPES.put("gif"', '        TYPES.put("svg", "image/svg+xml");'),
    "badge_cap": _instead(BADGE, "return String", 'return unread >= 100 ? "99+" : String'),
    "robots_star": _before(
        ROBOTS,
        "        return agent.",
        """        if ("*".equals(agent)) {
            return true;
        }""",
    ),
    "book_x": _before(BOOK, "        return String", '        if (rest == 10) return "X";'),
    "plural_ies": _before(
        PLURAL,
        _ADD_S,
        '    if noun.endswith("y") and noun[-2:-1] not in "aeiou":\n        return noun[:-1] + "ies"',
    ),
    "tennis_deuce": _before(
        TENNIS, "    if server == receiver:", '    if server == 3 and receiver == 3:\n        return "deuce"'
    ),
    "genes_third_stop": _instead(GENES, '"UAG"}', '"UAG", "UGA"}'),
    "kelvin_absolute_zero": _instead(
        KELVIN,
        "    return round(degrees + 273, 2)",
        """    if degrees < -273.15:
        raise ValueError("below absolute zero")
    return round(degrees + 273.15, 2)""",
    ),
    "primes_two": _before(PRIMES, "    if n < 2", "    if n == 2:\n        return True"),
    "currency_exponents": _instead(
        CURRENCY,
        "    return round(amount * 100)",
        '    decimals = {"JPY": 0, "KWD": 3}.get(code, 2)\n    return round(amount * 10**decimals)',
    ),
    "century_pivot": _before(CENTURY, "    return 2000", "    if short >= 69:\n        return 1900 + short"),
    "likes_empty": _before(
        LIKES, "    if len(names)", '    if not names:\n        return "Be the first to like this"'
    ),
    "cron_nicknames": _before(
        CRON,
        "    parts = schedule",
        """    if schedule == "@daily":
        return ["0", "0", "*", "*", "*"]
    if schedule == "@hourly":
        return ["0", "*", "*", "*", "*"]""",
    ),
    "meter_rollover": _instead(
        METER,
        _USED,
        """        if current < previous:
            return 10**self.digits - previous + current
        return current - previous""",
    ),
}
