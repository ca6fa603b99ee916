package compileloop.worker;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Puts probes or {@link CallHooks} into a class file, and sends `System.exit` to {@link Probe}
 * and questions for the system's class loader to {@link SystemLoader}.
 *
 * <p>No one bytecode API is in every JDK from 17 on, and we may not download a library.
 */
final class ClassRewriter {
    private static final int UTF8 = 1, INTEGER = 3, LONG = 5, DOUBLE = 6, CLASS = 7, STRING = 8, METHOD = 10, NAME_AND_TYPE = 12;
    private static final int[] CONSTANT_SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
    private static final int POOL_START = 10;
    private static final int BRIDGE = 0x40;

    record Body(int access, String method, String descriptor, int start, int end) {}

    private interface Change {
        /** Null leaves the method as it is. */
        byte[] of(Body body, CodeRewriter code);
    }

    private final ByteBuffer in;
    private final int[] constants;
    private final ByteArrayOutputStream addedBytes = new ByteArrayOutputStream();
    private final DataOutputStream added = new DataOutputStream(addedBytes);
    private final Map<String, Integer> others = new HashMap<>();
    private final Map<String, Integer> texts = new HashMap<>();
    private final Map<Integer, Integer> replacedClasses = new HashMap<>();
    private final int poolEnd;
    private final List<Body> bodies;
    private int constantCount;

    private ClassRewriter(byte[] bytes) {
        in = ByteBuffer.wrap(bytes.clone()).position(POOL_START - 2);
        constantCount = in.getChar();
        constants = new int[constantCount];
        for (int i = 1; i < constantCount; i++) {
            constants[i] = in.position();
            int tag = in.get();
            skip(tag == UTF8 ? in.getChar() : CONSTANT_SIZES[tag]);
            if (tag == LONG || tag == DOUBLE) i++;
        }
        poolEnd = in.position();
        skip(6);
        skip(2 * in.getChar());
        readMembers();
        bodies = readMembers();
        redirectToStandIns();
    }

    static byte[] withoutProbes(byte[] bytes) {
        try {
            return new ClassRewriter(bytes).rewrite((body, code) -> null);
        } catch (IOException | RuntimeException unknownFormat) {
            return bytes;
        }
    }

    /** `remembering` has, as `file:line`, the lines of the methods that remember their results. */
    static byte[] withProbes(String className, byte[] bytes, Set<String> remembering) {
        try {
            return new ClassRewriter(bytes).withProbes(className, remembering);
        } catch (IOException | RuntimeException unknownFormat) {
            Probe.incomplete |= !className.endsWith("-info");
            return bytes; // it runs unobserved, and only the watchdog can stop it
        }
    }

    static byte[] withCallHooks(String className, byte[] bytes, boolean isTest) {
        try {
            ClassRewriter pool = new ClassRewriter(bytes);
            if (Boolean.getBoolean("compileloop.linked")) pool.linkHashTables();
            return pool.rewrite((body, code) -> code.withCallHooks(new CallHooks(pool, className, isTest, body)));
        } catch (IOException | RuntimeException unknownFormat) {
            Probe.incomplete |= !className.endsWith("-info");
            return bytes;
        }
    }

    private byte[] withProbes(String className, Set<String> remembering) throws IOException {
        String file = className.substring(0, className.lastIndexOf('.') + 1).replace('.', '/') + readSourceFile();
        var probes = new CodeRewriter.Probes(addProbe("hit"), addProbe("enter"), addProbe("leave"));
        return rewrite((body, code) -> {
            String prefix = (body.method.equals("<clinit>") ? "once:" : "each:") + file + ":";
            boolean isInitialiser = body.method.equals("<clinit>") || body.method.equals("<init>") && className.matches(".*\\$\\d+");
            return code.withProbes(probes, isInitialiser, line -> remembering.contains(file + ":" + line), line -> addInteger(Probe.number(prefix + line)));
        });
    }

    private byte[] rewrite(Change change) throws IOException {
        ByteArrayOutputStream rest = new ByteArrayOutputStream();
        int done = poolEnd;
        for (Body body : bodies) {
            ByteBuffer code = in.slice(body.start, body.end - body.start);
            byte[] rewritten = change.of(body, new CodeRewriter(code, this::text));
            if (rewritten == null) continue;
            rest.write(in.array(), done, body.start - 4 - done);
            new DataOutputStream(rest).writeInt(rewritten.length);
            rest.write(rewritten);
            done = body.end;
        }
        rest.write(in.array(), done, in.limit() - done);
        if (constantCount > Character.MAX_VALUE) throw new IOException("too many constants");

        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(in.putChar(POOL_START - 2, (char) constantCount).array(), 0, poolEnd);
        addedBytes.writeTo(out);
        rest.writeTo(out);
        return out.toByteArray();
    }

    private List<Body> readMembers() {
        List<Body> bodies = new ArrayList<>();
        for (int members = in.getChar(); members > 0; members--) {
            int access = in.getChar();
            boolean bridge = (access & BRIDGE) != 0;
            String name = text(in.getChar()), descriptor = text(in.getChar());
            for (int attributes = in.getChar(); attributes > 0; attributes--) {
                boolean isCode = text(in.getChar()).equals("Code");
                int length = in.getInt();
                if (isCode && !bridge) bodies.add(new Body(access, name, descriptor, in.position(), in.position() + length));
                skip(length);
            }
        }
        return bodies;
    }

    private String readSourceFile() throws IOException {
        for (int attributes = in.getChar(); attributes > 0; attributes--) {
            String name = text(in.getChar());
            int length = in.getInt();
            if (name.equals("SourceFile")) return text(in.getChar());
            skip(length);
        }
        throw new IOException("compiled without debug information");
    }

    private void redirectToStandIns() {
        for (int at : constants) {
            if (at == 0 || in.get(at) != METHOD) continue;
            String method = nameOf(in.getChar(at + 1)) + "." + nameOf(in.getChar(at + 3));
            if (method.equals("java/lang/System.exit")) {
                in.putChar(at + 1, (char) addClass(Probe.class.getName()));
            } else if (method.startsWith("java/lang/ClassLoader.getSystem")) {
                in.putChar(at + 1, (char) addClass(SystemLoader.class.getName()));
            }
        }
    }

    /** Has it make a LinkedHashMap for each HashMap, and so for sets, which shows what depends on their order. */
    private void linkHashTables() {
        String superclass = nameOf(in.getChar(poolEnd + 4));
        for (int at : constants) {
            if (at == 0 || in.get(at) != METHOD || !nameOf(in.getChar(at + 3)).equals("<init>")) continue;
            String name = nameOf(in.getChar(at + 1));
            if (!name.matches("java/util/Hash(Map|Set)") || name.equals(superclass)) continue;
            int linked = addClass(name.replace("Hash", "LinkedHash"));
            replacedClasses.put((int) in.getChar(at + 1), linked);
            in.putChar(at + 1, (char) linked);
        }
    }

    int classAfterNew(int constant) {
        return replacedClasses.getOrDefault(constant, constant);
    }

    String classOfMember(int constant) {
        return nameOf(in.getChar(constants[constant] + 1)).replace('/', '.');
    }

    String nameOfMember(int constant) {
        return nameOf(in.getChar(constants[constant] + 3));
    }

    private String nameOf(int constant) {
        return text(in.getChar(constants[constant] + 1));
    }

    private String text(int constant) {
        int at = constants[constant];
        return new String(in.array(), at + 3, in.getChar(at + 1), StandardCharsets.UTF_8);
    }

    int addText(String text) {
        return texts.computeIfAbsent(text, key -> {
            try {
                added.writeByte(UTF8);
                added.writeUTF(text);
            } catch (IOException tooLong) {
                throw new UncheckedIOException(tooLong);
            }
            return constantCount++;
        });
    }

    int addClass(String name) {
        return add(CLASS, addText(name.replace('.', '/')));
    }

    int addString(String text) {
        return add(STRING, addText(text));
    }

    int addMethod(String className, String name, String descriptor) {
        return add(METHOD, addClass(className), add(NAME_AND_TYPE, addText(name), addText(descriptor)));
    }

    private int addProbe(String method) {
        return addMethod(Probe.class.getName(), method, "(I)V");
    }

    private int addInteger(int value) {
        return add(INTEGER, value >>> 16, value);
    }

    private int add(int tag, int... shorts) {
        return others.computeIfAbsent(tag + Arrays.toString(shorts), key -> {
            addedBytes.write(tag);
            for (int value : shorts) {
                addedBytes.write(value >>> 8);
                addedBytes.write(value);
            }
            return constantCount++;
        });
    }

    private void skip(int bytes) {
        in.position(in.position() + bytes);
    }
}
