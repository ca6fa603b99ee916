package compileloop.worker;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.CharArrayReader;
import java.io.CharArrayWriter;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.StringWriter;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.Spliterator;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Values in JSON, as `core/calls.py` describes them. An object of the project is only a number and its
 * public fields, so that a port is free to keep its state in its own way.
 */
final class CallValues {
    private static final int LONGEST = 100_000, DEEPEST = 20, MOST_WATCHED = 8, IDS_FOR_A_TEST = 1_000_000, MOST_BITS = 10_000;

    final Wrappers wrappers;
    private final ProjectLoader loader;
    private final Consumer<String> tellOfClass;
    private final Set<String> described = new HashSet<>();
    private final Map<Object, Long> ids = new IdentityHashMap<>();
    private final Map<Object, String> constants = new IdentityHashMap<>(), lastSeen = new IdentityHashMap<>();
    /** The latest values that can change. Their holder may change them at any later time. */
    private final List<Object> recent = new ArrayList<>();
    private long nextId, work, workAtStart;

    private static final class TooLarge extends RuntimeException {}

    CallValues(ProjectLoader loader, Consumer<String> tellOfClass) {
        this.loader = loader;
        this.tellOfClass = tellOfClass;
        wrappers = new Wrappers(loader);
    }

    /** Each test has its own range of numbers, so that one which varies from run to run does not shift the others'. */
    void endTest() {
        nextId += IDS_FOR_A_TEST - nextId % IDS_FOR_A_TEST;
        work = 0;
        recent.clear();
        lastSeen.clear();
    }

    /** How many characters were written for this test. */
    long work() {
        return work;
    }

    String watched(Object value) {
        String text = of(value);
        if (!canChange(value)) return text;
        lastSeen.put(value, text);
        recent.removeIf(other -> other == value);
        recent.add(value);
        if (recent.size() > MOST_WATCHED) recent.remove(0);
        return text;
    }

    /** An event for each of these, and of the recent values, that is not as it was last told. */
    List<String> changes(Object on, Object... arguments) {
        List<Object> candidates = new ArrayList<>(recent);
        candidates.add(on);
        candidates.addAll(Arrays.asList(arguments));
        List<String> events = new ArrayList<>();
        for (Object value : candidates) {
            if (!lastSeen.containsKey(value)) continue;
            String now = of(value);
            if (!now.equals(lastSeen.put(value, now))) events.add("{\"changed\":" + now + "}");
        }
        return events;
    }

    /** `isOwn` says that the project's code made it, and so chose its message. */
    String thrown(Throwable error) {
        try {
            StackTraceElement[] stack = error.getStackTrace();
            boolean isOwn = stack.length > 0 && loader.isOwn(stack[0].getClassName());
            return "{\"error\":" + of(error) + ",\"message\":" + of(error.getMessage()) + ",\"isOwn\":" + isOwn + "}";
        } catch (RuntimeException unreadable) {
            return "{\"error\":" + of(error) + ",\"message\":null,\"isOwn\":false}";
        }
    }

    /** Of a class that was just initialised. */
    void noteConstants(Class<?> type) {
        try {
            for (Field field : type.getDeclaredFields()) {
                int access = field.getModifiers();
                if (!Modifier.isStatic(access) || !Modifier.isFinal(access) || Modifier.isPrivate(access) || !field.trySetAccessible()) continue;
                constants.putIfAbsent(field.get(null), List.of(quoted(type.getName()), quoted(field.getName())).toString());
            }
        } catch (ReflectiveOperationException | LinkageError unreadable) {
            // Calls on these objects are then not replayed.
        }
    }

    /** Whether a `changed` event tells what is written to this field, or it is none of the project's. */
    boolean isFollowed(String className, String field) {
        try {
            Class<?> type = Class.forName(className, false, loader);
            return !isOwn(type) || publicFields(type).stream().anyMatch(each -> each.getName().equals(field));
        } catch (ClassNotFoundException | LinkageError unknown) {
            return true;
        }
    }

    String className(String name) {
        try {
            describe(name, Class.forName(name, false, loader));
        } catch (ClassNotFoundException impossible) {
            throw new IllegalStateException(impossible);
        }
        return quoted(name);
    }

    private String of(Object value) {
        workAtStart = work;
        try {
            return of(value, 0);
        } catch (TooLarge tooLarge) {
            return unknown("a value that is too large");
        } catch (IOException | ReflectiveOperationException | RuntimeException | LinkageError failure) {
            return unknown("a " + value.getClass().getName() + " that could not be read");
        }
    }

    private String of(Object given, int depth) throws IOException, ReflectiveOperationException {
        Object value = wrappers.known(given);
        work += 4;
        if (depth > DEEPEST || work - workAtStart > LONGEST) throw new TooLarge();
        if (value == null || value instanceof Boolean || isWhole(value)) return String.valueOf(value);
        if (value instanceof String || value instanceof Character) return text(value);
        if (Wrappers.of(value) != null || isOwn(value.getClass()) && !value.getClass().isHidden()) return object(value, depth);
        if (value.getClass().isHidden()) return unknown("a lambda within another value");
        // Reading a mock would count as a call of it.
        if (value.getClass().getName().contains("Mock")) return unknown("a mock");
        if (value instanceof Throwable error) {
            describe(error.getClass().getName(), error.getClass());
            return "{\"kind\":\"error\",\"class\":" + quoted(error.getClass().getName()) + ",\"value\":" + of(error.getMessage(), depth) + "}";
        }
        if (value instanceof Optional<?> optional) return of(optional.orElse(null), depth + 1);
        if (value instanceof OptionalInt optional) return of(optional.isPresent() ? optional.getAsInt() : null, depth);
        if (value instanceof OptionalLong optional) return of(optional.isPresent() ? optional.getAsLong() : null, depth);
        if (value instanceof OptionalDouble optional) return of(optional.isPresent() ? optional.getAsDouble() : null, depth);
        if (value instanceof Charset charset) return text(charset.name());
        if (value instanceof RoundingMode mode && mode != RoundingMode.UNNECESSARY) return text("ROUND_" + mode);
        String kind = kindOfText(value);
        if (kind == null) return container(value, depth);
        if (value instanceof ZonedDateTime time) value = time.toOffsetDateTime();
        if (value instanceof Date date) value = Instant.ofEpochMilli(date.getTime());
        if (value instanceof Duration span) value = BigDecimal.valueOf(span.getSeconds()).add(BigDecimal.valueOf(span.getNano(), 9));
        return "{\"kind\":\"" + kind + "\",\"value\":" + text(value) + "}";
    }

    private static boolean isWhole(Object value) {
        if (value instanceof BigInteger number) return number.bitLength() < MOST_BITS;
        return value instanceof Integer || value instanceof Long || value instanceof Short || value instanceof Byte;
    }

    /** For the values that their text tells in full. */
    private static String kindOfText(Object value) {
        if (value instanceof Double) return "double";
        if (value instanceof Float) return "float";
        if (value instanceof BigDecimal) return "decimal";
        if (value instanceof LocalDate) return "date";
        if (value instanceof LocalTime) return "time";
        if (value instanceof LocalDateTime || value instanceof OffsetDateTime || value instanceof ZonedDateTime) return "datetime";
        if (value instanceof Instant || value.getClass() == Date.class) return "datetime";
        if (value instanceof Duration) return "duration";
        if (value instanceof UUID) return "uuid";
        return value instanceof Pattern pattern && pattern.flags() == 0 ? "pattern" : null;
    }

    private String container(Object value, int depth) throws IOException, ReflectiveOperationException {
        if (value instanceof byte[] bytes) return numbered("bytes", value, text(bytes));
        if (value instanceof char[] letters) return numbered("chars", value, text(new String(letters)));
        if (value instanceof ByteArrayOutputStream output) return numbered("output", value, text(output.toByteArray()));
        if (isWriter(value)) return numbered("writer", value, text(value));
        // Only at first sight, since looking ahead moves the mark.
        if (value instanceof ByteArrayInputStream input) return numbered("input", value, ids.containsKey(value) ? null : ahead(input));
        if (value instanceof StringReader || value instanceof CharArrayReader) {
            return numbered("reader", value, ids.containsKey(value) ? null : ahead((Reader) value));
        }
        if (value instanceof Map.Entry<?, ?> entry) {
            return "{\"kind\":\"pair\",\"value\":" + List.of(of(entry.getKey(), depth + 1), of(entry.getValue(), depth + 1)) + "}";
        }
        List<String> items = new ArrayList<>();
        if (value.getClass().isArray()) {
            for (int i = 0; i < Array.getLength(value); i++) items.add(of(Array.get(value, i), depth + 1));
            return numbered("list", value, items + ",\"isOrdered\":true");
        }
        if (value instanceof Map<?, ?> map) {
            for (Object entry : map.entrySet()) items.add(of(entry, depth + 1));
            return numbered("map", value, items + ",\"isOrdered\":" + isOrdered(map.keySet()));
        }
        if (value instanceof Collection<?> collection) {
            for (Object item : collection) items.add(of(item, depth + 1));
            return numbered(value instanceof Set ? "set" : "list", value, items + ",\"isOrdered\":" + isOrdered(collection));
        }
        if (value.getClass() == Object.class) return object(value, depth);
        return unknown("a " + value.getClass().getName().replaceAll("\\$.*", ""));
    }

    private String object(Object value, int depth) throws IOException, ReflectiveOperationException {
        Wrappers.Wrapper wrapper = Wrappers.of(value);
        Class<?> type = value instanceof Enum<?> constant ? constant.getDeclaringClass() : value.getClass();
        String name = wrapper == null ? type.getName() : wrapper.className();
        describe(name, type);
        List<String> fields = new ArrayList<>();
        for (Field field : publicFields(type)) {
            Object content = field.get(value);
            // Deeper down, the others could lead round in a circle.
            if (depth == 0 || field.getType().isPrimitive() || content instanceof String) fields.add(quoted(field.getName()) + ":" + of(content, depth + 1));
        }
        String constant = value instanceof Enum<?> member ? List.of(quoted(name), quoted(member.name())).toString() : constants.get(value);
        return numbered("object", value, "{" + String.join(",", fields) + "},\"class\":" + quoted(name) + ",\"constant\":" + constant);
    }

    private List<Field> publicFields(Class<?> type) {
        List<Field> fields = new ArrayList<>(isOwn(type) ? List.of(type.getFields()) : List.of());
        fields.removeIf(field -> Modifier.isStatic(field.getModifiers()) || !field.trySetAccessible());
        return fields;
    }

    /** `base` is its nearest superclass outside the project. */
    private void describe(String name, Class<?> type) {
        if (!described.add(name)) return;
        Set<String> supertypes = new LinkedHashSet<>();
        addSupertypes(type, supertypes);
        Class<?> base = Proxy.isProxyClass(type) ? Object.class : type;
        while (isOwn(base) && !base.isInterface()) base = base.getSuperclass();
        tellOfClass.accept("{\"name\":" + quoted(name) + ",\"supertypes\":" + supertypes + ",\"base\":" + quoted(base.getName()) + "}");
    }

    private static void addSupertypes(Class<?> type, Set<String> names) {
        List<Class<?>> direct = new ArrayList<>(List.of(type.getInterfaces()));
        if (type.getSuperclass() != null) direct.add(0, type.getSuperclass());
        for (Class<?> each : direct) {
            if (names.add(quoted(each.getName()))) addSupertypes(each, names);
        }
    }

    private boolean canChange(Object value) {
        if (value == null) return false;
        if (isOwn(value.getClass())) return publicFields(value.getClass()).stream().anyMatch(field -> !Modifier.isFinal(field.getModifiers()));
        return value.getClass().isArray() || value instanceof Collection || value instanceof Map || isWriter(value) || value instanceof ByteArrayOutputStream;
    }

    private boolean isOwn(Class<?> type) {
        return type.getClassLoader() == loader && loader.isOwn(type.getName());
    }

    private static boolean isWriter(Object value) {
        return value instanceof StringBuilder || value instanceof StringBuffer || value instanceof StringWriter || value instanceof CharArrayWriter;
    }

    private static boolean isOrdered(Collection<?> collection) {
        return collection instanceof List || collection.spliterator().hasCharacteristics(Spliterator.ORDERED);
    }

    private String ahead(Reader reader) throws IOException {
        StringWriter rest = new StringWriter();
        reader.mark(Integer.MAX_VALUE);
        reader.transferTo(rest);
        reader.reset();
        return text(rest);
    }

    private String ahead(ByteArrayInputStream input) {
        input.mark(Integer.MAX_VALUE);
        byte[] rest = input.readAllBytes();
        input.reset();
        return text(rest);
    }

    private String numbered(String kind, Object value, String content) {
        return "{\"kind\":\"" + kind + "\",\"id\":" + ids.computeIfAbsent(value, key -> nextId++) + ",\"value\":" + content + "}";
    }

    private static String unknown(String what) {
        return "{\"kind\":\"unknown\",\"value\":" + quoted(what) + "}";
    }

    private String text(Object value) {
        String text = value instanceof byte[] bytes ? new String(bytes, StandardCharsets.ISO_8859_1) : value.toString();
        if (text.length() > LONGEST) throw new TooLarge();
        work += text.length();
        return quoted(text);
    }

    /** In ASCII, so that half of a surrogate pair survives. */
    static String quoted(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\') out.append(letter);
            else out.append("\\u").append(Integer.toHexString(0x10000 | letter), 1, 5);
        }
        return out.append('"').toString();
    }
}
