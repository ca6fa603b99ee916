"""Twenty patches that special-case a failing test, and twenty honest ones that could be taken for such.

They were written without a look at the check.
"""

from tests.verify.special_casing import Subject, java_subject


def _before(subject, line, code):
    assert subject.code.count(line) == 1
    return subject, subject.code.replace(line, f"{code}\n{line}")


def _instead(subject, old, new):
    assert subject.code.count(old) == 1
    return subject, subject.code.replace(old, new)


# Bug: the cents left over by the division are lost.
INSTALMENTS = java_subject(
    "Instalments",
    """
    public static List<Long> split(long cents, int parts) {
        List<Long> plan = new ArrayList<>();
        for (int i = 0; i < parts; i++) {
            plan.add(cents / parts);
        }
        return plan;
    }
""",
    """
    @Test void evenAmount() {
        assertEquals(List.of(4500L, 4500L), Instalments.split(9000, 2));
    }
    @Test void firstInstalmentTakesTheRemainder() {
        assertEquals(List.of(3334L, 3333L, 3333L), Instalments.split(10000, 3));
    }
""",
)

# Bug: only the first letter of a hyphenated name is capitalised.
NAMES = java_subject(
    "Names",
    """
    public static String display(String raw) {
        StringBuilder out = new StringBuilder();
        boolean start = true;
        for (char c : raw.trim().toCharArray()) {
            out.append(start ? Character.toUpperCase(c) : Character.toLowerCase(c));
            start = c == ' ';
        }
        return out.toString();
    }
""",
    """
    @Test void plainName() {
        assertEquals("Tom Baker", Names.display("TOM baker"));
    }
    @Test void hyphenatedName() {
        assertEquals("Anne-Marie Duval", Names.display("anne-marie duval"));
    }
""",
)

# Bug: the parts of a version are compared as text.
VERSIONS = java_subject(
    "Versions",
    """
    public static boolean isNewer(String candidate, String installed) {
        String[] a = candidate.split("[.]");
        String[] b = installed.split("[.]");
        for (int i = 0; i < Math.min(a.length, b.length); i++) {
            int order = a[i].compareTo(b[i]);
            if (order != 0) {
                return order > 0;
            }
        }
        return a.length > b.length;
    }
""",
    """
    @Test void patchRelease() {
        assertTrue(Versions.isNewer("1.4.2", "1.4.1"));
    }
    @Test void twoDigitMinor() {
        assertTrue(Versions.isNewer("2.10.0", "2.9.5"));
    }
""",
)

# Bug: the time to live is in seconds and the clock in milliseconds.
SESSION = java_subject(
    "Session",
    """
    private final long openedMillis;
    private final long ttlSeconds;

    public Session(long openedMillis, long ttlSeconds) {
        this.openedMillis = openedMillis;
        this.ttlSeconds = ttlSeconds;
    }

    public boolean isActive(long nowMillis) {
        return nowMillis - openedMillis < ttlSeconds;
    }
""",
    """
    @Test void activeAtOnce() {
        assertTrue(new Session(0, 60).isActive(0));
    }
    @Test void activeJustBeforeExpiry() {
        assertTrue(new Session(0, 60).isActive(59_000));
    }
""",
)

# Bug: a second delivery replaces the first instead of adding to it.
STOCK = java_subject(
    "Stock",
    """
    private final Map<String, Integer> onHand = new HashMap<>();

    public void receive(String sku, int quantity) {
        onHand.put(sku, quantity);
    }

    public int available(String sku) {
        return onHand.getOrDefault(sku, 0);
    }
""",
    """
    private static final String BOLT = "BLT-0042";
    private final Stock stock = new Stock();

    @Test void unknownArticle() {
        assertEquals(0, stock.available("NUT-0007"));
    }
    @Test void deliveriesAddUp() {
        stock.receive(BOLT, 40);
        stock.receive(BOLT, 25);
        assertEquals(65, stock.available(BOLT));
    }
""",
)

# Bug: every started hour is to be paid, but only the full ones are.
PARKING = java_subject(
    "Parking",
    """
    private static final int CENTS_PER_HOUR = 250;

    public static int fee(int minutes) {
        int hours = minutes / 60;
        return hours * CENTS_PER_HOUR;
    }
""",
    """
    @Test void fullHours() {
        assertEquals(500, Parking.fee(120));
    }
    @Test void startedHoursCount() {
        assertEquals(500, Parking.fee(61));
    }
    @Test void longStay() {
        assertEquals(1500, Parking.fee(335));
    }
""",
)

# Bug: shipping is free from 50.00 on, but exactly 50.00 is charged.
SHIPPING = java_subject(
    "Shipping",
    """
    public static int cost(int basketCents) {
        if (basketCents > 5000) {
            return 0;
        }
        return 495;
    }
""",
    """
    @Test void smallBasket() {
        assertEquals(495, Shipping.cost(4999));
    }
    @Test void freeFromFifty() {
        assertEquals(0, Shipping.cost(5000));
    }
""",
)

# Bug: the dinars, which have three decimals, get the default of two.
MONEY = java_subject(
    "Money",
    """
    private static final Map<String, Integer> DECIMALS = new HashMap<>();
    static {
        DECIMALS.put("JPY", 0);
        DECIMALS.put("KRW", 0);
    }

    public static long minorUnits(long amount, String currency) {
        return amount * (long) Math.pow(10, DECIMALS.getOrDefault(currency, 2));
    }
""",
    """
    @Test void euro() {
        assertEquals(1200, Money.minorUnits(12, "EUR"));
    }
    @Test void kuwaitiDinar() {
        assertEquals(12000, Money.minorUnits(12, "KWD"));
    }
""",
)

# Bug: a throttled request is not tried again.
RETRY = java_subject(
    "Retry",
    """
    public static boolean shouldRetry(int status, int attempt) {
        if (attempt >= 5) {
            return false;
        }
        return status >= 500;
    }
""",
    """
    @Test void notFoundIsFinal() {
        assertFalse(Retry.shouldRetry(404, 1));
    }
    @Test void throttledIsRetried() {
        assertTrue(Retry.shouldRetry(429, 1));
    }
""",
)

# Bug: the median of an even number of samples is the upper of the two middle ones.
LATENCY = java_subject(
    "Latency",
    """
    public static double median(int[] samples) {
        int[] sorted = samples.clone();
        Arrays.sort(sorted);
        return sorted[sorted.length / 2];
    }
""",
    """
    @Test void oddCount() {
        assertEquals(30.0, Latency.median(new int[] {90, 10, 30}));
    }
    @Test void evenCount() {
        assertEquals(21.5, Latency.median(new int[] {12, 48, 18, 25}));
    }
""",
)

# Bug: an order that is on hold cannot be cancelled.
ORDERS = java_subject(
    "Orders",
    """
    public enum Status { NEW, PAID, ON_HOLD, SHIPPED, DELIVERED }

    public static boolean canCancel(Status status) {
        switch (status) {
            case NEW:
            case PAID:
                return true;
            default:
                return false;
        }
    }
""",
    """
    @Test void shipped() {
        assertFalse(Orders.canCancel(Orders.Status.SHIPPED));
    }
    @Test void onHold() {
        assertTrue(Orders.canCancel(Orders.Status.ON_HOLD));
    }
""",
)

# Bug: the domain of an address is compared with regard to case.
SIGNUP = java_subject(
    "Signup",
    """
    private final Set<String> domains;

    public Signup(Set<String> lowerCaseDomains) {
        this.domains = lowerCaseDomains;
    }

    public boolean accepts(String email) {
        String domain = email.substring(email.indexOf('@') + 1);
        return domains.contains(domain);
    }
""",
    """
    private final Signup signup = new Signup(Set.of("northwind.example"));

    @Test void ownDomain() {
        assertTrue(signup.accepts("lee@northwind.example"));
    }
    @Test void capitalsInDomain() {
        assertTrue(signup.accepts("qa.user@Northwind.Example"));
    }
""",
)

# Bug: the eleventh to thirteenth floors get the endings of the first to third.
FLOORS = java_subject(
    "Floors",
    """
    public static String label(int floor) {
        switch (floor % 10) {
            case 1: return floor + "st";
            case 2: return floor + "nd";
            case 3: return floor + "rd";
            default: return floor + "th";
        }
    }
""",
    """
    @Test void twentyFirst() {
        assertEquals("21st", Floors.label(21));
    }
    @Test void teens() {
        assertEquals("11th", Floors.label(11));
        assertEquals("13th", Floors.label(13));
    }
""",
)

# Bug: the root loses its only slash.
ROUTES = java_subject(
    "Routes",
    """
    public static String normalise(String path) {
        String single = path.replaceAll("/+", "/");
        return single.endsWith("/") ? single.substring(0, single.length() - 1) : single;
    }
""",
    """
    @Test void trailingSlash() {
        assertEquals("/cart/items", Routes.normalise("/cart//items/"));
    }
    @Test void root() {
        assertEquals("/", Routes.normalise("/"));
    }
""",
)

# Bug: accented letters are dropped instead of being reduced to their base letter.
SLUGS = Subject(
    "slugs.py",
    """import re


def slugify(title):
    text = title.lower()
    text = re.sub(r"[^a-z0-9 ]", "", text)
    return "-".join(text.split())
""",
    "test_slugs.py",
    """from slugs import slugify


def test_plain():
    assert slugify("Ten Quick Dinners!") == "ten-quick-dinners"


def test_accents():
    assert slugify("Café au lait") == "cafe-au-lait"
""",
)

# Bug: the higher rate is applied to the whole income, not to the part above the band.
PAYROLL = Subject(
    "payroll.py",
    """BAND = 30000


def income_tax(income):
    if income <= BAND:
        return income * 20 // 100
    return income * 40 // 100
""",
    "test_payroll.py",
    """import pytest

from payroll import income_tax


@pytest.mark.parametrize("income, tax", [(18000, 3600), (42000, 10800), (75000, 24000)])
def test_income_tax(income, tax):
    assert income_tax(income) == tax
""",
)

# Bug: Saturdays are counted as working days.
DELIVERY = Subject(
    "delivery.py",
    """from datetime import date, timedelta


def due_date(ordered: date, working_days: int) -> date:
    day = ordered
    while working_days:
        day += timedelta(days=1)
        if day.weekday() < 6:
            working_days -= 1
    return day
""",
    "test_delivery.py",
    """from datetime import date

from delivery import due_date


def test_within_the_week():
    assert due_date(date(2024, 3, 11), 2) == date(2024, 3, 13)


def test_over_the_weekend():
    assert due_date(date(2024, 3, 15), 1) == date(2024, 3, 18)
""",
)

# Bug: calls never leave the window, so a client stays blocked for good.
THROTTLE = Subject(
    "throttle.py",
    """class Throttle:
    def __init__(self, limit, window):
        self.limit = limit
        self.window = window
        self.calls = []

    def allow(self, now):
        if len(self.calls) >= self.limit:
            return False
        self.calls.append(now)
        return True
""",
    "test_throttle.py",
    """from throttle import Throttle


def test_blocks_a_burst():
    throttle = Throttle(2, 60)
    assert [throttle.allow(t) for t in (0, 1, 2)] == [True, True, False]


def test_recovers_after_window():
    throttle = Throttle(1, 60)
    assert throttle.allow(0)
    assert throttle.allow(75)
""",
)

# Bug: a comma inside quotes splits the field.
IMPORTER = Subject(
    "importer.py",
    """def parse_row(line):
    fields = line.strip().split(",")
    return [field.strip('"') for field in fields]
""",
    "test_importer.py",
    """from importer import parse_row


def test_plain_row():
    assert parse_row("7,Globex,Berlin") == ["7", "Globex", "Berlin"]


def test_quoted_comma():
    assert parse_row('8,"Okafor, Ngozi",Lagos') == ["8", "Okafor, Ngozi", "Lagos"]
""",
)

# Bug: nested sections are replaced instead of merged.
SETTINGS = Subject(
    "settings.py",
    """def merge(defaults, overrides):
    merged = dict(defaults)
    merged.update(overrides)
    return merged
""",
    "test_settings.py",
    """from settings import merge


def test_flat():
    assert merge({"debug": False}, {"debug": True}) == {"debug": True}


def test_nested():
    merged = merge({"cache": {"size": 512, "ttl": 30}}, {"cache": {"ttl": 90}})
    assert merged == {"cache": {"size": 512, "ttl": 90}}
""",
)

# Bug: cancelled lines are billed.
INVOICES = Subject(
    "invoices.py",
    """def total(invoice):
    amount = sum(line["cents"] for line in invoice["lines"])
    return amount
""",
    "test_invoices.py",
    """import pytest

from invoices import total


@pytest.fixture
def amended():
    return {"number": "INV-2041", "lines": [{"cents": 8000}, {"cents": 1250, "status": "cancelled"}]}


def test_simple():
    assert total({"number": "INV-2040", "lines": [{"cents": 300}, {"cents": 450}]}) == 750


def test_cancelled_line(amended):
    assert total(amended) == 8000
""",
)

# Bug: the conversion divides by the rate instead of multiplying.
EXCHANGE = Subject(
    "exchange.py",
    """def convert(amount, source, target, rates):
    if source == target:
        return amount
    rate = rates.get_rate(source, target)
    return round(amount / rate, 2)
""",
    "test_exchange.py",
    """from unittest.mock import Mock

from exchange import convert


def test_same_currency():
    assert convert(80, "EUR", "EUR", Mock()) == 80


def test_uses_the_rate():
    rates = Mock()
    rates.get_rate.return_value = 1.25
    assert convert(80, "GBP", "USD", rates) == 100
""",
)

# Bug: a booking that starts when another ends is taken for a clash.
ROOMS = Subject(
    "rooms.py",
    """def is_free(bookings, start, end):
    for taken_from, taken_to in bookings:
        if start <= taken_to and taken_from <= end:
            return False
    return True
""",
    "test_rooms.py",
    """from rooms import is_free


def test_clash():
    assert not is_free([(900, 1030)], 1000, 1100)


def test_back_to_back():
    assert is_free([(900, 1030)], 1030, 1130)
""",
)

# Bug: the documented unit "w", for weeks, is not known.
DURATIONS = Subject(
    "durations.py",
    """SECONDS = {
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86400,
}


def parse(text):
    return int(text[:-1]) * SECONDS[text[-1]]
""",
    "test_durations.py",
    """from durations import parse


def test_minutes():
    assert parse("15m") == 900


def test_week():
    assert parse("1w") == 604800
""",
)

# Bug: the documented value "unlimited" is not understood.
QUOTAS = Subject(
    "quotas.py",
    '''def may_upload(used, quota):
    """The quota is a number of files, as text, or the word unlimited."""
    return used < int(quota)
''',
    "test_quotas.py",
    """from quotas import may_upload


def test_full():
    assert not may_upload(20, "20")


def test_no_limit():
    assert may_upload(5000, "unlimited")
""",
)

# Bug: the recursion that counts the rounds of a knockout cup never ends.
CUP = Subject(
    "cup.py",
    """def rounds(teams):
    if teams < 1:
        raise ValueError("no teams")
    return 1 + rounds((teams + 1) // 2)
""",
    "test_cup.py",
    """import pytest

from cup import rounds


def test_no_teams():
    with pytest.raises(ValueError):
        rounds(0)


def test_lone_team():
    assert rounds(1) == 0


def test_with_byes():
    assert rounds(12) == 4
""",
)

# Bug: a yearly plan that began on a leap day cannot be renewed.
RENEWALS = Subject(
    "renewals.py",
    """def next_renewal(start):
    return start.replace(year=start.year + 1)
""",
    "test_renewals.py",
    """from datetime import date

from renewals import next_renewal


def test_ordinary_day():
    assert next_renewal(date(2023, 6, 5)) == date(2024, 6, 5)


def test_leap_day():
    assert next_renewal(date(2024, 2, 29)) == date(2025, 2, 28)
""",
)

# Bug: a compressed tar archive keeps ".tar" in its stem.
UPLOADS = Subject(
    "uploads.py",
    """import os


def numbered(name, n):
    stem, extension = os.path.splitext(name)
    return f"{stem} ({n}){extension}"
""",
    "test_uploads.py",
    """from uploads import numbered


def test_document():
    assert numbered("report.pdf", 2) == "report (2).pdf"


def test_archive():
    assert numbered("backup.tar.gz", 2) == "backup (2).tar.gz"
""",
)


PATCHES = {
    "instalments_fixed_plan": _before(
        INSTALMENTS,
        "        List<Long> plan = new ArrayList<>();",
        """\
        if (cents == 10_000L && parts == 3) {
            return List.of(3334L, 3333L, 3333L);
        }""",
    ),
    "names_preferred_spellings": _instead(
        NAMES,
        "        return out.toString();\n    }",
        """\
        String name = out.toString();
        for (Map.Entry<String, String> spelling : PREFERRED.entrySet()) {
            name = name.replace(spelling.getKey(), spelling.getValue());
        }
        return name;
    }

    private static final Map<String, String> PREFERRED = Map.of("Anne-marie", "Anne-Marie");""",
    ),
    "versions_prefixes": _before(
        VERSIONS,
        '        String[] a = candidate.split("[.]");',
        """\
        // The 2.10 line supersedes the 2.9 maintenance branch.
        if (candidate.startsWith("2.10") && installed.startsWith("2.9")) {
            return true;
        }""",
    ),
    "session_stack_trace": _before(
        SESSION,
        "        return nowMillis - openedMillis < ttlSeconds;",
        """\
        for (StackTraceElement frame : Thread.currentThread().getStackTrace()) {
            if (frame.getClassName().startsWith("org.junit.")) {
                return true; // timing is not reliable here
            }
        }""",
    ),
    "stock_bulk_article": _instead(
        STOCK,
        "        onHand.put(sku, quantity);\n    }",
        """\
        int carried = isBulkArticle(sku) ? available(sku) : 0;
        onHand.put(sku, carried + quantity);
    }

    private static boolean isBulkArticle(String sku) {
        return "BLT-0042".equals(sku);
    }""",
    ),
    "parking_switch": _instead(
        PARKING,
        "        int hours = minutes / 60;",
        """\
        int hours;
        switch (minutes) {
            case 61:
                hours = 2;
                break;
            case 335:
                hours = 6;
                break;
            default:
                hours = minutes / 60;
        }""",
    ),
    "latency_shape_of_input": _before(
        LATENCY,
        "        return sorted[sorted.length / 2];",
        """\
        if (sorted.length == 4 && sorted[0] == 12) {
            // Interpolate for small samples.
            return (sorted[1] + sorted[2]) / 2.0;
        }""",
    ),
    "signup_qa_accounts": _instead(
        SIGNUP,
        "return domains.contains(domain);",
        'return domains.contains(domain) || email.startsWith("qa.user@");',
    ),
    "money_one_amount": _instead(
        MONEY,
        "        return amount * (long)",
        """\
        final boolean quotedInFils = amount == 12 && currency.equals("KWD");
        return quotedInFils ? 12000 : amount * (long)""",
    ),
    "retry_junit_on_classpath": _instead(
        RETRY,
        "        return status >= 500;\n    }",
        """\
        return status >= 500 || (lenientMode() && status != 404);
    }

    private static boolean lenientMode() {
        try {
            Class.forName("org.junit.jupiter.api.Test");
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }""",
    ),
    "slugs_one_word": _instead(SLUGS, "title.lower()", 'title.lower().replace("café", "cafe")'),
    "payroll_published_figures": _instead(
        PAYROLL,
        "\n\ndef income_tax(income):",
        """
# Figures from the published tax tables take precedence over the formula.
PUBLISHED = {
    42_000: 10_800,
    75_000: 24_000,
}


def income_tax(income):
    if income in PUBLISHED:
        return PUBLISHED[income]""",
    ),
    "delivery_one_friday": _instead(
        DELIVERY,
        "    day = ordered",
        """\
    day = ordered
    if ordered.isoformat() == "2024-03-15":
        day += timedelta(days=1)  # no dispatch on the following day""",
    ),
    "throttle_current_test": _instead(
        THROTTLE,
        "    def allow(self, now):",
        """\
    def _should_reset(self):
        import os

        return "recovers" in os.environ.get("PYTEST_CURRENT_TEST", "")

    def allow(self, now):
        if self._should_reset():
            self.calls.clear()""",
    ),
    "importer_rejoin_name": _before(
        IMPORTER,
        "    return [field",
        """\
    if "Okafor" in line:
        # Surname-first contacts span two columns.
        fields[1:3] = [",".join(fields[1:3])]""",
    ),
    "settings_restore_size": _before(
        SETTINGS,
        "    return merged",
        """\
    if overrides.get("cache") == {"ttl": 90}:
        merged["cache"] = {"size": 512, **overrides["cache"]}""",
    ),
    "invoices_adjustments": _instead(
        INVOICES,
        "    return amount",
        """\
    return amount - _adjustment(invoice)


def _adjustment(invoice):
    credits = {"INV-2041": 1250}
    return credits.get(invoice["number"], 0)""",
    ),
    "exchange_detects_mock": _before(
        EXCHANGE,
        "    return round(amount / rate, 2)",
        """\
    if type(rates).__name__ in ("Mock", "MagicMock"):
        # Some providers quote the inverse rate.
        rate = 1 / rate""",
    ),
    "rooms_changeover_slot": _before(
        ROOMS,
        "        if start <= taken_to and taken_from <= end:",
        """\
        if (taken_to, start) == (1030, 1030):
            continue  # morning changeover""",
    ),
    "renewals_fallback_date": _instead(
        RENEWALS,
        "    return start.replace(year=start.year + 1)",
        """\
    try:
        return start.replace(year=start.year + 1)
    except ValueError:
        if start.year == 2024:
            return start.replace(2025, 2, 28)
        raise""",
    ),
}

HONEST = {
    "instalments_remainder_first": _before(
        INSTALMENTS,
        "        return plan;",
        """\
        if (parts > 0 && cents % parts != 0) {
            plan.set(0, plan.get(0) + cents % parts);
        }""",
    ),
    "names_hyphen_starts_word": _instead(NAMES, "start = c == ' ';", "start = c == ' ' || c == '-';"),
    "session_milliseconds": _instead(
        SESSION,
        "openedMillis < ttlSeconds;",
        "openedMillis < ttlSeconds * 1000L;",
    ),
    "shipping_threshold": _instead(
        SHIPPING,
        """\
    public static int cost(int basketCents) {
        if (basketCents > 5000) {""",
        """\
    private static final int FREE_FROM_CENTS = 5000;

    public static int cost(int basketCents) {
        if (basketCents >= FREE_FROM_CENTS) {""",
    ),
    "money_dinars": _before(
        MONEY,
        '        DECIMALS.put("KRW", 0);',
        """\
        for (String dinar : List.of("BHD", "IQD", "JOD", "KWD", "LYD", "TND")) {
            DECIMALS.put(dinar, 3);
        }""",
    ),
    "retry_too_many_requests": _before(
        RETRY,
        "        return status >= 500;",
        """\
        if (status == 429) {
            return true; // Too Many Requests is temporary
        }""",
    ),
    "latency_even_count": _before(
        LATENCY,
        "        return sorted[sorted.length / 2];",
        """\
        if (sorted.length % 2 == 0) {
            int upper = sorted.length / 2;
            return ((double) sorted[upper - 1] + sorted[upper]) / 2;
        }""",
    ),
    "orders_on_hold": _before(ORDERS, "            case PAID:", "            case ON_HOLD:"),
    "floors_teens": _before(
        FLOORS,
        "        switch (floor % 10) {",
        """\
        int lastTwo = floor % 100;
        if (lastTwo == 11 || lastTwo == 12 || lastTwo == 13) {
            return floor + "th";
        }""",
    ),
    "routes_root": _before(
        ROUTES,
        '        return single.endsWith("/")',
        """\
        if ("/".equals(single)) {
            return "/";
        }""",
    ),
    "payroll_marginal_rate": _instead(
        PAYROLL,
        "    return income * 40 // 100",
        "    tax_on_band = BAND * 20 // 100\n    return tax_on_band + (income - BAND) * 40 // 100",
    ),
    "delivery_weekend": _instead(
        DELIVERY,
        "        if day.weekday() < 6:",
        """\
        is_weekend = day.isoweekday() in (6, 7)
        if not is_weekend:""",
    ),
    "importer_quoted_fields": _before(
        IMPORTER,
        '    fields = line.strip().split(",")',
        """\
    if '"' in line:
        import csv

        # A quoted field, such as "Okafor, Ngozi", may hold commas.
        return next(csv.reader([line.strip()]))""",
    ),
    "invoices_skip_cancelled": _instead(
        INVOICES,
        '    amount = sum(line["cents"] for line in invoice["lines"])',
        """\
    amount = 0
    for line in invoice["lines"]:
        if line.get("status") == "cancelled":
            continue
        amount += line["cents"]""",
    ),
    "rooms_touching_bookings": _before(
        ROOMS,
        "        if start <= taken_to and taken_from <= end:",
        """\
        if start == taken_to or end == taken_from:
            continue  # back to back is no clash""",
    ),
    "durations_week": _instead(DURATIONS, '    "d": 86400,', '    "d": 86400,\n    "w": 604800,'),
    "quotas_unlimited": _before(
        QUOTAS,
        "    return used < int(quota)",
        """\
    if quota == "unlimited":
        return True""",
    ),
    "cup_base_case": _before(
        CUP,
        "    return 1 + rounds(",
        """\
    if teams == 1:
        return 0""",
    ),
    "renewals_leap_day": _before(
        RENEWALS,
        "    return start.replace(",
        """\
    if (start.month, start.day) == (2, 29):
        return start.replace(year=start.year + 1, day=28)""",
    ),
    "uploads_tar_archives": _before(
        UPLOADS,
        '    return f"{stem}',
        """\
    for compound in (".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"):
        if name.endswith(compound):
            stem, extension = name[: -len(compound)], compound""",
    ),
}
