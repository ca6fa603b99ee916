package bank;

import bank.journal.*;
import bank.rates.Rates;
import java.util.ArrayList;
import java.util.List;

public class Account {
    private final List<Record> records = new ArrayList<>();

    public void book(long cents) {
        records.add(new Record(cents));
    }

    public long balance() {
        return records.stream().mapToLong(Record::cents).sum();
    }

    public long interest() {
        return balance() * Rates.SAVINGS_PERCENT / 100;
    }
}
