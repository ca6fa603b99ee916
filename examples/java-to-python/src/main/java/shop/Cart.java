package shop;

import java.util.ArrayList;
import java.util.List;

public class Cart {
    private final List<Price> prices = new ArrayList<>();

    public void add(Price price) {
        prices.add(price);
    }

    /** One amount in cents on each line. */
    public static Cart parse(String text) {
        Cart cart = new Cart();
        for (String line : text.strip().split("\n")) {
            cart.add(new Price(Integer.parseInt(line.strip())));
        }
        return cart;
    }

    public int totalDue(int taxPercent) {
        int total = 0;
        for (Price price : prices) {
            total += price.totalDue(taxPercent);
        }
        return total;
    }
}
