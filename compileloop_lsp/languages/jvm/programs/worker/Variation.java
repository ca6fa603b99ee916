package compileloop.worker;

import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Has the tests call the project with arguments that are written nowhere, so that no table of answers can pass for a
 * port. The tests then fail, which does not matter. Seed 0 varies nothing, and 2n + 1 those values that 2n does not.
 */
final class Variation {
    private static final int MOST_GETTERS = 8, MOST_ITEMS = 3;

    private final int seed;
    private final ProjectLoader loader;
    private boolean isLooking;

    Variation(int seed, ProjectLoader loader) {
        this.seed = seed;
        this.loader = loader;
    }

    void vary(Object[] arguments) {
        for (int i = 0; seed != 0 && i < arguments.length; i++) arguments[i] = varied(arguments[i]);
    }

    /** Calls its getters, since a test ends at its first failure and would not. */
    void lookAt(Object value) {
        if (seed == 0 || isLooking || value == null) return;
        isLooking = true;
        try {
            boolean isList = value instanceof List && value.getClass().getClassLoader() == null;
            for (Object each : isList ? ((List<?>) value).stream().limit(MOST_ITEMS).toArray() : new Object[] {value}) {
                if (each != null && !(each instanceof Enum)) getters(each.getClass()).forEach(getter -> call(getter, each));
            }
        } catch (RuntimeException | LinkageError unreadable) {
            // There is only less to compare.
        } finally {
            isLooking = false;
        }
    }

    private List<Method> getters(Class<?> type) {
        List<Class<?>> types = new ArrayList<>(List.of(type.getInterfaces()));
        for (Class<?> each = type; each != null; each = each.getSuperclass()) types.add(each);
        Map<String, Method> getters = new TreeMap<>();
        for (Class<?> each : types) {
            if (!Modifier.isPublic(each.getModifiers()) || each.getClassLoader() != loader) continue;
            for (Method method : each.getDeclaredMethods()) {
                boolean isPlain = method.getParameterCount() == 0 && (method.getModifiers() & (Modifier.PUBLIC | Modifier.STATIC)) == Modifier.PUBLIC;
                if (isPlain && method.getName().matches("(get|is)[A-Z].*|toString|size")) getters.putIfAbsent(method.getName(), method);
            }
        }
        return getters.values().stream().limit(MOST_GETTERS).toList();
    }

    private static void call(Method getter, Object on) {
        try {
            getter.invoke(on);
        } catch (ReflectiveOperationException thrown) {
            // That is recorded too.
        }
    }

    /** Equal values stay equal, so a key that was put can still be got. */
    private Object varied(Object value) {
        if (value instanceof String[] || value instanceof int[] || value instanceof long[] || value instanceof double[]) {
            Object copy = Array.newInstance(value.getClass().getComponentType(), Array.getLength(value));
            for (int i = 0; i < Array.getLength(value); i++) Array.set(copy, i, varied(Array.get(value, i)));
            return Arrays.deepEquals(new Object[] {copy}, new Object[] {value}) ? value : copy;
        }
        if (!(value instanceof String || value instanceof Integer || value instanceof Long || value instanceof Double)) return value;
        SplittableRandom random = new SplittableRandom((long) (seed / 2) << 32 ^ value.toString().hashCode());
        if (random.nextInt(2) == seed % 2) return value;
        if (value instanceof String text) return varied(text, random);
        if (value instanceof Double number) return number * (1 + random.nextInt(1, 8) / 8.0);
        long number = ((Number) value).longValue(), step = random.nextInt(1, 8);
        // Large ones shrink, so that they neither overflow nor exhaust the memory.
        long other = number >= 0 && number < 10 || number < -10 ? number + step : number - step;
        return value instanceof Long ? (Object) other : (Object) (int) other;
    }

    /** One digit becomes another, or else one letter, so that the text most likely keeps its form. */
    private static String varied(String text, SplittableRandom random) {
        for (String alphabet : List.of("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
            int[] places = IntStream.range(0, text.length()).filter(at -> alphabet.indexOf(text.charAt(at)) >= 0).toArray();
            if (places.length == 0) continue;
            int at = places[random.nextInt(places.length)];
            int letter = (alphabet.indexOf(text.charAt(at)) + random.nextInt(1, alphabet.length())) % alphabet.length();
            return text.substring(0, at) + alphabet.charAt(letter) + text.substring(at + 1);
        }
        return text;
    }
}
