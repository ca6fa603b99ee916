package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;

class CartTest {
    @Test
    void taxesEachPrice() {
        Cart cart = new Cart();
        cart.add(new Price(250));
        cart.add(new Price(499));
        assertEquals(800, cart.totalDue(7));
    }

    @Test
    void readsAnOrder() throws IOException {
        try (InputStream order = getClass().getResourceAsStream("/order.txt")) {
            Cart cart = Cart.parse(new String(order.readAllBytes(), StandardCharsets.UTF_8));
            assertEquals(1650, cart.totalDue(10));
        }
    }
}
