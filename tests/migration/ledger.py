"""A Java project with one of each thing that the replay must understand, and a faithful port of it."""

MONEY = """\
package ledger;

import java.math.*;
import java.time.LocalDate;
import java.util.*;

public final class Money implements Comparable<Money> {
    public static final Money ZERO = new Money(0);
    public enum Sign { MINUS, NONE, PLUS }
    public static class Overdrawn extends RuntimeException {
        private final int by;
        public Overdrawn(int by) { super("overdrawn by " + by); this.by = by; }
        public int getBy() { return by; }
    }
    private final int cents;
    public Money(int cents) { this.cents = cents; }
    public Money(String text) { this(Integer.parseInt(text)); }
    public static Money sum(int... parts) { return parts.length == 0 ? ZERO : new Money(Arrays.stream(parts).sum()); }
    public int getCents() { return cents; }
    public Money times(int factor) { return new Money(cents * factor); }
    public int share(int people) {
        if (people == 0) throw new IllegalArgumentException("nobody to share with");
        return cents / people;
    }
    public double ratio(long whole) { return (double) cents / whole; }
    public BigDecimal euros() { return BigDecimal.valueOf(cents, 2); }
    public Sign sign() { return Sign.values()[Integer.signum(cents) + 1]; }
    public int per(int days) { return cents / days; }
    public String about(Object what) { return cents + " for " + what; }
    public char symbol() { return cents < 0 ? '-' : '+'; }
    public LocalDate due(LocalDate from) { return from.plusDays(30); }
    @Override public int compareTo(Money other) { return cents - other.cents; }
    @Override public boolean equals(Object other) { return other instanceof Money money && money.cents == cents; }
    @Override public int hashCode() { return 31 * cents; }
    @Override public String toString() { return cents + " ct"; }
}
"""

ACCOUNT = """\
package ledger;

import java.io.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

public class Account implements Iterable<Money> {
    public interface Listener { void booked(String name, Money amount); }
    public String owner = "nobody";
    int limit;
    private final Map<String, Money> entries = new LinkedHashMap<>();
    private Listener listener;
    public void listen(Listener listener) { this.listener = listener; }
    public Account book(String name, Money amount) {
        int after = balance() + amount.getCents();
        if (after < -limit) throw new Money.Overdrawn(-after);
        entries.put(name, amount);
        if (listener != null) listener.booked(name, amount);
        return this;
    }
    public int balance() { return entries.values().stream().mapToInt(Money::getCents).sum(); }
    public Optional<Money> find(String name) { return Optional.ofNullable(entries.get(name)); }
    public List<String> names() { return new ArrayList<>(entries.keySet()); }
    public Map<String, Money> byName() { return new HashMap<>(entries); }
    public String summary() { return String.join(" ", new HashSet<>(entries.keySet())); }
    public long count(Predicate<Money> wanted) { return entries.values().stream().filter(wanted).count(); }
    public void addNamesTo(List<String> names) { names.addAll(entries.keySet()); }
    public void print(Writer out) throws IOException { out.write(owner + ": " + balance()); }
    public void bookAll(Stream<Money> amounts) { amounts.forEach(each -> book("many", each)); }
    public long stamp() { return System.nanoTime(); }
    public String today() { return java.time.LocalDate.now().toString(); }
    public int size() { return entries.size(); }
    @Override public Iterator<Money> iterator() { return entries.values().iterator(); }
}
"""

FEES = """\
package ledger;

public abstract class Fees {
    private final int least;
    protected Fees(int least) { this.least = least; }
    public abstract int rate(int cents);
    public int of(int cents) { return Math.max(least, rate(cents)); }
}
"""

TESTS = """\
package ledger;

import static org.junit.jupiter.api.Assertions.*;

import java.io.StringWriter;
import java.time.LocalDate;
import java.util.*;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LedgerTest {
    Account filled() { return new Account().book("rent", new Money(700)).book("food", new Money(-45)); }

    @Test void computes() {
        new Money(2_000_000_000).times(2).getCents();
        new Money(-7).share(2);
        new Money("250").euros();
        new Money(1).ratio(3);
        new Money(-1).sign();
        new Money(-1).symbol();
        new Money(1).due(LocalDate.of(2024, 2, 1));
        Money.sum(1, 2, 3).toString();
        Money.sum();
        Money.ZERO.getCents();
        new Money(1).about(new Object() {});
        assertThrows(ArithmeticException.class, () -> new Money(1).per(0));
    }
    @Test void compares() {
        assertEquals(new Money(5), new Money(5));
        assertTrue(new Money(5).compareTo(new Money(90)) < 0);
        new Money(5).hashCode();
    }
    @Test void refuses() {
        assertThrows(IllegalArgumentException.class, () -> new Money(5).share(0));
        assertEquals(3, assertThrows(Money.Overdrawn.class, () -> new Account().book("x", new Money(-3))).getBy());
    }
    @Test void keeps() throws Exception {
        Account account = filled();
        account.names().add("mine");
        account.names();
        account.byName();
        account.find("rent").get().getCents();
        account.find("none");
        account.size();
        for (Money each : account) each.getCents();
        account.addNamesTo(new ArrayList<>(List.of("first")));
        account.owner = "Ada";
        account.print(new StringWriter());
    }
    @Test void callsBack() {
        Account account = filled();
        account.listen((name, amount) -> amount.getCents());
        account.book("tip", new Money(2));
        account.count(each -> each.getCents() > 0);
        new Fees(3) { public int rate(int cents) { return cents / 10; } }.of(250);
    }
    @Test void varies() {
        new Account().stamp();
        new Account().today();
        new Account().book("b", Money.ZERO).book("a", Money.ZERO).summary();
    }
    @Test void goesBehindOurBack() {
        Account streamed = new Account();
        streamed.bookAll(Stream.of(new Money(4)));
        streamed.balance();
    }
}
"""

LIMIT_TEST = """\
package ledger;

class LimitTest {
    @org.junit.jupiter.api.Test void setsAField() {
        Account account = new Account();
        account.limit = 10;
        account.book("loan", new Money(-5));
    }
}
"""

JAVA = {
    "src/main/java/ledger/Money.java": MONEY,
    "src/main/java/ledger/Account.java": ACCOUNT,
    "src/main/java/ledger/Fees.java": FEES,
    "src/test/java/ledger/LedgerTest.java": TESTS,
    "src/test/java/ledger/LimitTest.java": LIMIT_TEST,
}

PORT = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "tests/test_ledger.py": "def test_nothing():\n    pass\n",
    "ledger/__init__.py": "",
    "ledger/money.py": """\
import enum
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal


def _int32(number):
    return (number + 2**31) % 2**32 - 2**31


@dataclass(order=True, unsafe_hash=True, init=False)
class Money:
    cents: int

    class Sign(enum.Enum):
        MINUS, NONE, PLUS = -1, 0, 1

    class Overdrawn(RuntimeError):
        def __init__(self, by):
            super().__init__(f"overdrawn by {by}")
            self.by = by

    def __init__(self, cents):
        self.cents = int(cents)

    @staticmethod
    def sum(*parts):
        return Money(sum(parts)) if parts else Money.ZERO

    def times(self, factor):
        return Money(_int32(self.cents * factor))

    def share(self, people):
        if people == 0:
            raise ValueError("nobody to share with")
        return int(self.cents / people)

    def ratio(self, whole):
        return self.cents / whole

    def euros(self):
        return Decimal(self.cents).scaleb(-2)

    def sign(self):
        return Money.Sign((self.cents > 0) - (self.cents < 0))

    def per(self, days):
        return int(self.cents / days)

    def about(self, what):
        return f"{self.cents} for {what}"

    def symbol(self):
        return "-" if self.cents < 0 else "+"

    def due(self, start):
        return start + timedelta(days=30)

    def __str__(self):
        return f"{self.cents} ct"


Money.ZERO = Money(0)
""",
    "ledger/fees.py": """\
from abc import ABC, abstractmethod


class Fees(ABC):
    def __init__(self, least):
        self._least = least

    @abstractmethod
    def rate(self, cents): ...

    def of(self, cents):
        return max(self._least, self.rate(cents))
""",
    "ledger/account.py": """\
import datetime
import time

from ledger.money import Money


class Account:
    def __init__(self):
        self.owner, self.limit = "nobody", 0
        self._entries, self._listener = {}, None

    def listen(self, listener):
        self._listener = listener

    def book(self, name, amount):
        after = self.balance() + amount.cents
        if after < -self.limit:
            raise Money.Overdrawn(-after)
        self._entries[name] = amount
        if self._listener:
            self._listener(name, amount)
        return self

    def balance(self):
        return sum(each.cents for each in self)

    def find(self, name):
        return self._entries.get(name)

    def names(self):
        return list(self._entries)

    def by_name(self):
        return dict(reversed(self._entries.items()))

    def summary(self):
        return " ".join(self._entries)

    def count(self, wanted):
        return sum(map(wanted, self))

    def add_names_to(self, names):
        names.extend(self._entries)

    def print(self, out):
        out.write(f"{self.owner}: {self.balance()}")

    def book_all(self, amounts):
        for each in amounts:
            self.book("many", each)

    def stamp(self):
        return time.monotonic_ns()

    def today(self):
        return str(datetime.date.today())

    def __len__(self):
        return len(self._entries)

    def __iter__(self):
        yield from self._entries.values()
""",
}
