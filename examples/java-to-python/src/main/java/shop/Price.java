package shop;

/** An amount of money in cents. A refund is negative. */
public final class Price {
    private final int cents;

    public Price(int cents) {
        this.cents = cents;
    }

    public int cents() {
        return cents;
    }

    /** With the tax, of which a part of a cent is dropped. */
    public int totalDue(int taxPercent) {
        if (taxPercent < 0) {
            throw new IllegalArgumentException("negative tax: " + taxPercent);
        }
        return cents + cents * taxPercent / 100;
    }
}
