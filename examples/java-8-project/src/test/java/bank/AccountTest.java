package bank;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class AccountTest {
    @Test
    void addsUpItsBookings() {
        Account account = new Account();
        account.book(1200);
        account.book(-200);
        assertEquals(1000, account.balance());
    }

    @Test
    void earnsInterest() {
        Account account = new Account();
        account.book(5000);
        assertEquals(100, account.interest());
    }
}
