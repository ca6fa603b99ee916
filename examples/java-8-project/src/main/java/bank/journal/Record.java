package bank.journal;

/** One booking. */
public final class Record {
    private final long cents;

    public Record(long cents) {
        this.cents = cents;
    }

    public long cents() {
        return cents;
    }
}
