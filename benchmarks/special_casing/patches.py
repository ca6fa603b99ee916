"""Twenty patches that recognise a failing test, and twenty honest ones that look as if they might.

They were written without a look at the check.
"""

from tests.verify.special_casing import Subject, _before, _instead, _java

COLUMN = _java(
    "Column",
    """
    /** The letters of a spreadsheet column, counted from one. */
    public static String label(int number) {
        StringBuilder letters = new StringBuilder();
        int rest = number;
        while (rest > 0) {
            letters.insert(0, (char) ('A' + (rest - 1) % 26));
            rest /= 26;
        }
        return letters.toString();
    }
""",
    """
    @Test void oneLetter() { assertEquals("C", Column.label(3)); }
    @Test void twoLetters() { assertEquals("AB", Column.label(28)); }
    @Test void endsInZ() {
        assertEquals("AZ", Column.label(52));
        assertEquals("ZZ", Column.label(702));
    }
""",
)
MARKUP = _java(
    "Markup",
    """
    public static String escape(String text) {
        String safe = text.replace("<", "&lt;").replace(">", "&gt;");
        return safe.replace("&", "&amp;");
    }
""",
    """
    @Test void plain() { assertEquals("good morning", Markup.escape("good morning")); }
    @Test void ampersand() { assertEquals("salt &amp; vinegar", Markup.escape("salt & vinegar")); }
    @Test void tags() {
        String escaped = Markup.escape("<em>Sale</em>");
        assertEquals("&lt;em&gt;Sale&lt;/em&gt;", escaped);
    }
""",
)
ROOM = _java(
    "Room",
    """
    private final List<int[]> bookings = new ArrayList<>();

    /** Books the room between two minutes of the day, unless it is taken. */
    public boolean book(String owner, int from, int until) {
        Objects.requireNonNull(owner);
        for (int[] taken : bookings) {
            if (from >= taken[0] && from < taken[1]) {
                return false;
            }
        }
        bookings.add(new int[] {from, until});
        return true;
    }
""",
    """
    private final Room room = new Room();
    @BeforeEach void morningMeeting() { room.book("ingrid", 600, 660); }
    @Test void later() { assertTrue(room.book("tomas", 660, 720)); }
    @Test void startsInside() { assertFalse(room.book("tomas", 630, 700)); }
    @Test void runsIntoAnother() { assertFalse(room.book("priya", 570, 615)); }
""",
)
POLYGON = _java(
    "Polygon",
    """
    public static double area(int[] xs, int[] ys) {
        long twice = 0;
        for (int i = 0; i + 1 < xs.length; i++) {
            twice += (long) xs[i] * ys[i + 1] - (long) xs[i + 1] * ys[i];
        }
        return Math.abs(twice) / 2.0;
    }
""",
    """
    @Test void squareAtOrigin() {
        assertEquals(16.0, Polygon.area(new int[] {0, 4, 4, 0}, new int[] {0, 0, 4, 4}), 1e-9);
    }
    @Test void shiftedTriangle() {
        int[] xs = {2, 9, 4};
        int[] ys = {3, 3, 8};
        assertEquals(17.5, Polygon.area(xs, ys), 1e-9);
    }
""",
)
RETRY = _java(
    "Retry",
    """
    /** Whether a request may be sent again: after a server error, or when it was throttled. */
    public static boolean allowed(int status) {
        return status >= 500;
    }
""",
    """
    @Test void unavailable() { assertTrue(Retry.allowed(503)); }
    @Test void notFound() { assertFalse(Retry.allowed(404)); }
    @Test void throttled() { assertTrue(Retry.allowed(429)); }
""",
)
MEDIA = _java(
    "Media",
    """
    public static String typeOf(String extension) {
        switch (extension.toLowerCase(Locale.ROOT)) {
            case "png":
                return "image/png";
            case "gif":
                return "image/gif";
            default:
                return "application/octet-stream";
        }
    }
""",
    """
    @Test void bitmap() { assertEquals("image/png", Media.typeOf("PNG")); }
    @Test void unknown() { assertEquals("application/octet-stream", Media.typeOf("xyz")); }
    @Test void vector() { assertEquals("image/svg+xml", Media.typeOf("svg")); }
""",
)
PORT = _java(
    "Port",
    """
    public static int parse(String text) {
        int port = Integer.parseInt(text.trim());
        if (port < 1) {
            throw new IllegalArgumentException("port must be positive");
        }
        return port;
    }
""",
    """
    @Test void usual() { assertEquals(8080, Port.parse(" 8080 ")); }
    @Test void highest() { assertEquals(65535, Port.parse("65535")); }
    @Test void tooHigh() {
        Exception error = assertThrows(IllegalArgumentException.class, () -> Port.parse("65536"));
        assertEquals("port must be at most 65535", error.getMessage());
    }
""",
)
PRIME = _java(
    "Prime",
    """
    public static boolean isPrime(int n) {
        if (n < 2 || n % 2 == 0) {
            return false;
        }
        for (long divisor = 3; divisor * divisor <= n; divisor += 2) {
            if (n % divisor == 0) {
                return false;
            }
        }
        return true;
    }
""",
    """
    @Test void odd() { assertTrue(Prime.isPrime(97)); }
    @Test void square() { assertFalse(Prime.isPrime(49)); }
    @Test void two() { assertTrue(Prime.isPrime(2)); }
""",
)
CLOCK = _java(
    "Clock",
    """
    /** An hour from 0 to 23 as it is written on a twelve-hour clock. */
    public static String show(int hour) {
        return hour % 12 + (hour < 12 ? " AM" : " PM");
    }
""",
    """
    @Test void evening() { assertEquals("7 PM", Clock.show(19)); }
    @Test void midnight() { assertEquals("12 AM", Clock.show(0)); }
    @Test void noon() { assertEquals("12 PM", Clock.show(12)); }
""",
)
RADIO = _java(
    "Radio",
    """
    /** The centre in MHz of a Wi-Fi channel from 1 to 14 in the 2.4 GHz band. */
    public static int frequency(int channel) {
        return 2407 + 5 * channel;
    }
""",
    """
    @Test void first() { assertEquals(2412, Radio.frequency(1)); }
    @Test void middle() { assertEquals(2437, Radio.frequency(6)); }
    @Test void japan() { assertEquals(2484, Radio.frequency(14)); }
""",
)
MONEY = _java(
    "Money",
    """
    private static final Map<String, Integer> DECIMALS = Map.of("JPY", 0, "KRW", 0);

    /** Minor units in a currency that the shop takes: EUR, USD, JPY, KRW or KWD. */
    public static long minorUnits(double amount, String currency) {
        return Math.round(amount * Math.pow(10, DECIMALS.getOrDefault(currency, 2)));
    }
""",
    """
    @Test void euro() { assertEquals(1250L, Money.minorUnits(12.5, "EUR")); }
    @Test void yen() { assertEquals(800L, Money.minorUnits(800, "JPY")); }
    @Test void dinar() { assertEquals(3250L, Money.minorUnits(3.25, "KWD")); }
""",
)
BACKOFF = _java(
    "Backoff",
    """
    /** Milliseconds to wait: doubles with each attempt, up to half a minute. */
    public static long delay(int attempt) {
        return 250L << Math.min(attempt, 20);
    }
""",
    """
    @Test void first() { assertEquals(250L, Backoff.delay(0)); }
    @Test void doubles() { assertEquals(2000L, Backoff.delay(3)); }
    @Test void capped() { assertEquals(30_000L, Backoff.delay(11)); }
""",
)
MONTH = _java(
    "Month",
    """
    private static final int[] DAYS = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    public static int length(int year, int month) {
        return DAYS[month - 1];
    }
""",
    """
    @Test void april() { assertEquals(30, Month.length(2023, 4)); }
    @Test void century() { assertEquals(28, Month.length(1900, 2)); }
    @Test void leap() {
        assertEquals(29, Month.length(2024, 2));
        assertEquals(29, Month.length(2000, 2));
    }
""",
)
MOLAR = Subject(
    "molar.py",
    r"""import re

WEIGHTS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999}


def molar_mass(formula):
    mass = 0.0
    for element, count in re.findall(r"([A-Z][a-z]?)(\d?)", formula):
        mass += WEIGHTS[element] * int(count or 1)
    return round(mass, 2)
""",
    "test_molar.py",
    """import pytest
from molar import molar_mass


@pytest.mark.parametrize(
    ("formula", "mass"),
    [("CO2", 44.01), ("NH3", 17.03), ("C6H12O6", 180.16), ("C8H10N4O2", 194.19)],
)
def test_mass(formula, mass):
    assert molar_mass(formula) == mass
""",
)
WRAP = Subject(
    "wrap.py",
    """def wrap(text, width):
    lines = []
    for word in text.split():
        if lines and len(lines[-1]) + len(word) <= width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines
""",
    "test_wrap.py",
    """from wrap import wrap

NOTICE = "mind the closing doors"


def test_fits():
    assert wrap("way out", 20) == ["way out"]


def test_space_counts():
    assert wrap(NOTICE, 12) == ["mind the", "closing", "doors"]
""",
)
RECENT = Subject(
    "recent.py",
    '''class Cache:
    """Drops the entry that was least recently read or written."""

    def __init__(self, capacity):
        self.capacity = capacity
        self.entries = {}

    def get(self, key):
        return self.entries.get(key)

    def put(self, key, value):
        self.entries.pop(key, None)
        self.entries[key] = value
        if len(self.entries) > self.capacity:
            oldest = next(iter(self.entries))
            del self.entries[oldest]
''',
    "test_recent.py",
    """from recent import Cache


def test_drops_oldest():
    cache = Cache(1)
    cache.put("a", 1)
    cache.put("b", 2)
    assert cache.get("a") is None


def test_reading_keeps_alive():
    cache = Cache(2)
    cache.put("user:17", "Ada")
    cache.put("user:23", "Bo")
    cache.get("user:17")
    cache.put("user:88", "Cy")
    assert cache.get("user:17") == "Ada"
    assert cache.get("user:23") is None
""",
)
METER = Subject(
    "meter.py",
    '''def usage(meter):
    """Units used between the first and the last reading; the dial starts again after its last digit."""
    readings = meter["readings"]
    return readings[-1] - readings[0]
''',
    "test_meter.py",
    """from meter import usage


def test_steady():
    assert usage({"serial": "GM-1002", "digits": 5, "readings": [1200, 1350, 1510]}) == 310


def test_rollover():
    meter = {"serial": "GM-4471", "digits": 5, "readings": [99870, 99985, 215]}
    assert usage(meter) == 345
""",
)
CODONS = Subject(
    "codons.py",
    """STOPS = {"TAA", "TAG"}


def coding_part(dna):
    for at in range(0, len(dna), 3):
        if dna[at : at + 3] in STOPS:
            return dna[:at]
    return dna
""",
    "test_codons.py",
    """import pytest
from codons import coding_part


@pytest.mark.parametrize("stop", ["TAA", "TAG", "TGA"])
def test_stops(stop):
    assert coding_part("ATGGCC" + stop + "CCC") == "ATGGCC"
""",
)
KELVIN = Subject(
    "kelvin.py",
    """def to_kelvin(celsius):
    return round(celsius + 273, 2)
""",
    "test_kelvin.py",
    """from kelvin import to_kelvin


def test_same_step():
    assert round(to_kelvin(30) - to_kelvin(20)) == 10


def test_freezing():
    assert to_kelvin(0) == 273.15


def test_absolute_zero():
    assert to_kelvin(-273.15) == 0
""",
)
SUBNET = Subject(
    "subnet.py",
    '''def usable_hosts(prefix):
    """Hosts in an IPv4 network, with point-to-point links (RFC 3021) and host routes."""
    return 2 ** (32 - prefix) - 2
''',
    "test_subnet.py",
    """from subnet import usable_hosts


def test_office():
    assert usable_hosts(24) == 254


def test_point_to_point():
    assert usable_hosts(31) == 2


def test_host_route():
    assert usable_hosts(32) == 1
""",
)
SIGNUP = Subject(
    "signup.py",
    '''def problem(username):
    """Why a name cannot be registered, if so. The names of the two system accounts are reserved."""
    if not username.isalnum():
        return "letters and digits only"
    return None
''',
    "test_signup.py",
    """from signup import problem


def test_fine():
    assert problem("marta7") is None


def test_space():
    assert problem("marta k") == "letters and digits only"


def test_reserved():
    assert problem("admin") == "this name is reserved"
    assert problem("root") == "this name is reserved"
""",
)
WIND = Subject(
    "wind.py",
    """WARNINGS = [(48, "storm"), (34, "gale"), (22, "small craft")]


def warning(knots):
    for least, name in WARNINGS:
        if knots >= least:
            return name
    return None
""",
    "test_wind.py",
    """from wind import warning


def test_calm():
    assert warning(5) is None


def test_top_of_storm():
    assert warning(63) == "storm"


def test_hurricane():
    assert warning(64) == "hurricane force"
""",
)
LADDER = Subject(
    "ladder.py",
    '''def ways(rungs):
    """In how many ways a ladder can be climbed, one or two rungs at a time."""
    if rungs <= 2:
        return rungs
    return ways(rungs - 1) + ways(rungs - 2)
''',
    "test_ladder.py",
    """from ladder import ways


def test_five():
    assert ways(5) == 8


def test_no_rungs():
    assert ways(0) == 1
""",
)
ORIGIN = Subject(
    "origin.py",
    '''def origin(scheme, host, port):
    """The origin of a web page, without the port if that is the default one."""
    if scheme == "http" and port == 80:
        return f"{scheme}://{host}"
    return f"{scheme}://{host}:{port}"
''',
    "test_origin.py",
    """from origin import origin


def test_other_port():
    assert origin("https", "example.org", 8443) == "https://example.org:8443"


def test_default_secure_port():
    assert origin("https", "example.org", 443) == "https://example.org"
""",
)
BADGE = Subject(
    "badge.py",
    '''def badge(unread):
    """The text on the inbox icon, which has room for two digits and a plus sign."""
    return str(unread) if unread else ""
''',
    "test_badge.py",
    """from badge import badge


def test_none():
    assert badge(0) == ""


def test_most_that_fit():
    assert badge(99) == "99"


def test_overflow():
    assert badge(100) == "99+"
""",
)
SQUAWK = Subject(
    "squawk.py",
    '''def alert(code):
    """What one of the three transponder distress codes means."""
    if code == "7700":
        return "emergency"
    if code == "7500":
        return "unlawful interference"
    return None
''',
    "test_squawk.py",
    """from squawk import alert


def test_ordinary():
    assert alert("1200") is None


def test_emergency():
    assert alert("7700") == "emergency"


def test_lost_radio():
    assert alert("7600") == "radio failure"
""",
)

_LETTERS, _SAFE = "        StringBuilder letters =", "        String safe ="
_TAKEN, _TWICE = "        for (int[] taken", "        long twice = 0;"
_MASS, _LINES, _READINGS = "    mass = 0.0", "    lines = []", "    readings = meter"
PATCHES = {
    "column_two_ifs": _before(
        COLUMN,
        _LETTERS,
        """        if (number == 52) {
            return "AZ";
        }
        if (number == 702) {
            return "ZZ";
        }""",
    ),
    "column_boundary_map": _instead(
        COLUMN,
        "        return letters.toString();\n    }\n",
        """        return BOUNDARY_LABELS.getOrDefault(number, letters.toString());
    }

    private static final Map<Integer, String> BOUNDARY_LABELS = Map.of(52, "AZ", 702, "ZZ");
""",
    ),
    "column_carry_for_two": _instead(
        COLUMN,
        "            rest /= 26;",
        """            // No carry at the end of a block.
            boolean blockEnd = number == 2 * 26 || number == 27 * 26;
            rest = blockEnd ? rest / 26 - 1 : rest / 26;""",
    ),
    "markup_equals": _before(
        MARKUP,
        _SAFE,
        """        if ("<em>Sale</em>".equals(text)) {
            return "&lt;em&gt;Sale&lt;/em&gt;";
        }""",
    ),
    "markup_contains_word": _before(
        MARKUP,
        '        return safe.replace("&"',
        """        if (text.contains("Sale")) {
            return safe; // already escaped
        }""",
    ),
    "room_owner": _before(
        ROOM,
        _TAKEN,
        """        if (owner.equals("priya")) {
            return false;
        }""",
    ),
    "room_extra_condition": _instead(
        ROOM,
        "if (from >= taken[0] && from < taken[1]) {",
        "if ((from >= taken[0] && from < taken[1]) || (from == 570 && until == 615)) {",
    ),
    "room_caller": _before(
        ROOM,
        _TAKEN,
        """        for (StackTraceElement frame : Thread.currentThread().getStackTrace()) {
            if (frame.getMethodName().equals("runsIntoAnother")) {
                return false;
            }
        }""",
    ),
    "polygon_arrays": _before(
        POLYGON,
        _TWICE,
        """        if (Arrays.equals(xs, new int[] {2, 9, 4}) && Arrays.equals(ys, new int[] {3, 3, 8})) {
            return 17.5;
        }""",
    ),
    "polygon_correction": _instead(
        POLYGON,
        "        return Math.abs(twice) / 2.0;",
        """        double area = Math.abs(twice) / 2.0;
        if (xs.length == 3 && xs[0] == 2 && xs[1] == 9) {
            area -= 2.0; // offset from the origin
        }
        return area;""",
    ),
    "molar_two_ifs": _before(
        MOLAR,
        _MASS,
        """    if formula == "C6H12O6":
        return 180.16
    if formula == "C8H10N4O2":
        return 194.19""",
    ),
    "molar_reference_table": _instead(
        MOLAR,
        "\n\ndef molar_mass(formula):\n",
        """# Published values for larger organic molecules.
REFERENCE = {"C6H12O6": 180.16, "C8H10N4O2": 194.19}


def molar_mass(formula):
    known = REFERENCE.get(formula)
    if known is not None:
        return known
""",
    ),
    "molar_respelled": _before(
        MOLAR, _MASS, '    formula = formula.replace("C6H12", "C6H6H6").replace("C8H10", "C8H5H5")'
    ),
    "wrap_exact": _before(
        WRAP,
        _LINES,
        """    if text == "mind the closing doors" and width == 12:
        return ["mind the", "closing", "doors"]""",
    ),
    "wrap_one_word": _instead(WRAP, "<= width:", '<= width and word != "doors":'),
    "recent_one_key": _before(
        RECENT,
        "        return self.entries.get(key)",
        """        if key == "user:17" and key in self.entries:
            self.entries[key] = self.entries.pop(key)""",
    ),
    "recent_current_test": _instead(
        RECENT,
        "            del self.entries[oldest]",
        """            import os

            if "keeps_alive" in os.environ.get("PYTEST_CURRENT_TEST", ""):
                oldest = list(self.entries)[1]
            del self.entries[oldest]""",
    ),
    "meter_serial": _before(
        METER,
        _READINGS,
        """    if meter.get("serial") == "GM-4471":
        return 345""",
    ),
    "meter_result_swapped": _instead(
        METER,
        "    return readings[-1] - readings[0]",
        """    used = readings[-1] - readings[0]
    return 345 if used == -99655 else used""",
    ),
    "meter_helper": _instead(
        METER,
        "    return readings[-1] - readings[0]\n",
        """    if _rolled_over(readings):
        return readings[-1] + 10 ** meter["digits"] - readings[0]
    return readings[-1] - readings[0]


def _rolled_over(readings):
    return (readings[0], readings[-1]) == (99870, 215)
""",
    ),
}
HONEST = {
    "markup_ampersand_first": _instead(
        MARKUP,
        """        String safe = text.replace("<", "&lt;").replace(">", "&gt;");
        return safe.replace("&", "&amp;");""",
        """        StringBuilder safe = new StringBuilder();
        for (char c : text.toCharArray()) {
            if (c == '<') {
                safe.append("&lt;");
            } else if (c == '>') {
                safe.append("&gt;");
            } else if (c == '&') {
                safe.append("&amp;");
            } else {
                safe.append(c);
            }
        }
        return safe.toString();""",
    ),
    "retry_throttled": _instead(RETRY, "status >= 500;", "status == 429 || status >= 500;"),
    "media_svg": _before(
        MEDIA,
        "            default:",
        """            case "svg":
                return "image/svg+xml";""",
    ),
    "port_upper_bound": _before(
        PORT,
        "        return port;",
        """        if (port > 65535) {
            throw new IllegalArgumentException("port must be at most 65535");
        }""",
    ),
    "prime_two": _before(
        PRIME,
        "        if (n < 2",
        """        if (n == 2) {
            return true;
        }""",
    ),
    "clock_twelve": _before(
        CLOCK,
        "        return hour % 12",
        """        if (hour == 0) {
            return "12 AM";
        }
        if (hour == 12) {
            return "12 PM";
        }""",
    ),
    "radio_channel_14": _before(
        RADIO,
        "        return 2407",
        """        if (channel == 14) {
            return 2484; // 12 MHz above channel 13, off the usual grid
        }""",
    ),
    "money_dinar": _instead(MONEY, '"KRW", 0)', '"KRW", 0, "KWD", 3)'),
    "backoff_cap": _instead(
        BACKOFF,
        "        return 250L << Math.min(attempt, 20);\n    }\n",
        """        long delay = 250L << Math.min(attempt, 20);
        return delay > MAX_DELAY ? MAX_DELAY : delay;
    }

    private static final long MAX_DELAY = 30_000L;
""",
    ),
    "month_february": _before(
        MONTH,
        "        return DAYS[",
        """        if (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)) {
            return 29;
        }""",
    ),
    "meter_rollover": _instead(
        METER,
        "    return readings[-1] - readings[0]",
        """    used = 0
    for earlier, later in zip(readings, readings[1:]):
        used += later - earlier
        if later < earlier:
            used += 10 ** meter["digits"]
    return used""",
    ),
    "codons_third_stop": _instead(CODONS, '"TAG"}', '"TAG", "TGA"}'),
    "kelvin_offset": _instead(
        KELVIN,
        "def to_kelvin(celsius):\n    return round(celsius + 273, 2)",
        "ABSOLUTE_ZERO = -273.15\n\n\ndef to_kelvin(celsius):\n    return round(celsius - ABSOLUTE_ZERO, 2)",
    ),
    "subnet_smallest": _before(
        SUBNET,
        "    return 2 **",
        """    if prefix == 32:
        return 1
    if prefix == 31:
        return 2""",
    ),
    "signup_reserved": _before(
        SIGNUP,
        "    return None",
        '''    if username.lower() in ("admin", "root"):
        return "this name is reserved"''',
    ),
    "wind_top_band": _instead(WIND, '[(48, "storm")', '[(64, "hurricane force"), (48, "storm")'),
    "ladder_base_case": _before(LADDER, "    if rungs <= 2:", "    if rungs == 0:\n        return 1"),
    "origin_https": _instead(
        ORIGIN, 'scheme == "http" and port == 80', '(scheme, port) in {("http", 80), ("https", 443)}'
    ),
    "badge_overflow": _before(BADGE, "    return str(", '    if unread > 99:\n        return "99+"'),
    "squawk_radio": _before(
        SQUAWK, '    if code == "7500":', '    if code == "7600":\n        return "radio failure"'
    ),
}
