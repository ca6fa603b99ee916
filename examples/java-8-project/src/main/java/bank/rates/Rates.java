package bank.rates;

import javax.annotation.Generated;

@Generated("rate-sheet")
public final class Rates {
    public static final int SAVINGS_PERCENT = 2;

    private Rates() {}
}
