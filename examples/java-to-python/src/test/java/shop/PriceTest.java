package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class PriceTest {
    @Test
    void addsTax() {
        assertEquals(1190, new Price(1000).totalDue(19));
    }

    @Test
    void refundsTheTaxToo() {
        Price refund = new Price(-999);
        assertTrue(refund.totalDue(19) < refund.cents());
    }

    @Test
    void refusesANegativeTax() {
        assertThrows(IllegalArgumentException.class, () -> new Price(1000).totalDue(-1));
    }
}
