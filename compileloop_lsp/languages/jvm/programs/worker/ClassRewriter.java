package compileloop.worker;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Puts probes into a class file, and sends `System.exit` to {@link Probe}.
 *
 * <p>No one bytecode API is in every JDK from 17 on, and we may not download a library.
 */
final class ClassRewriter {
    private static final int UTF8 = 1, INTEGER = 3, LONG = 5, DOUBLE = 6, CLASS = 7, METHOD = 10, NAME_AND_TYPE = 12;
    private static final int[] CONSTANT_SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
    private static final int POOL_START = 10;
    private static final int BRIDGE = 0x40;

    private record Body(String method, int start, int end) {}

    private final ByteBuffer in;
    private final int[] constants;
    private final ByteArrayOutputStream addedBytes = new ByteArrayOutputStream();
    private final DataOutputStream added = new DataOutputStream(addedBytes);
    private final Map<Integer, Integer> integers = new HashMap<>();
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
    }

    /** `remembering` has, as `file:line`, the lines of the methods that remember their results. */
    static byte[] withProbes(String className, byte[] bytes, Set<String> remembering) {
        try {
            return new ClassRewriter(bytes).rewrite(className, remembering);
        } catch (IOException | RuntimeException unknownFormat) {
            Probe.incomplete |= !className.endsWith("-info");
            return bytes; // it runs unobserved, and only the watchdog can stop it
        }
    }

    private byte[] rewrite(String className, Set<String> remembering) throws IOException {
        int poolEnd = in.position();
        skip(6);
        skip(2 * in.getChar());
        readMembers();
        List<Body> bodies = readMembers();
        String file = className.substring(0, className.lastIndexOf('.') + 1).replace('.', '/') + readSourceFile();
        int probe = add(CLASS, addText(Probe.class.getName().replace('.', '/')));
        var calls = new CodeRewriter.Calls(addCall(probe, "hit"), addCall(probe, "enter"), addCall(probe, "leave"));
        redirectExit(probe);

        ByteArrayOutputStream rest = new ByteArrayOutputStream();
        int done = poolEnd;
        for (Body body : bodies) {
            String prefix = (body.method.equals("<clinit>") ? "once:" : "each:") + file + ":";
            ByteBuffer code = in.slice(body.start, body.end - body.start);
            byte[] rewritten = new CodeRewriter(code, this::text)
                    .rewrite(calls, line -> remembering.contains(file + ":" + line), line -> addInteger(Probe.number(prefix + line)));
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
            boolean bridge = (in.getChar() & BRIDGE) != 0;
            String name = text(in.getChar());
            skip(2);
            for (int attributes = in.getChar(); attributes > 0; attributes--) {
                boolean isCode = text(in.getChar()).equals("Code");
                int length = in.getInt();
                if (isCode && !bridge) bodies.add(new Body(name, in.position(), in.position() + length));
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

    private void redirectExit(int probe) {
        for (int at : constants) {
            if (at > 0 && in.get(at) == METHOD && nameOf(in.getChar(at + 1)).equals("java/lang/System")
                    && nameOf(in.getChar(at + 3)).equals("exit")) {
                in.putChar(at + 1, (char) probe);
            }
        }
    }

    private String nameOf(int constant) {
        return text(in.getChar(constants[constant] + 1));
    }

    private String text(int constant) {
        int at = constants[constant];
        return new String(in.array(), at + 3, in.getChar(at + 1), StandardCharsets.UTF_8);
    }

    private int addCall(int probe, String method) throws IOException {
        return add(METHOD, probe, add(NAME_AND_TYPE, addText(method), addText("(I)V")));
    }

    private int addText(String text) throws IOException {
        added.writeByte(UTF8);
        added.writeUTF(text);
        return constantCount++;
    }

    private int addInteger(int value) {
        return integers.computeIfAbsent(value, key -> add(INTEGER, value >>> 16, value));
    }

    private int add(int tag, int... shorts) {
        addedBytes.write(tag);
        for (int value : shorts) {
            addedBytes.write(value >>> 8);
            addedBytes.write(value);
        }
        return constantCount++;
    }

    private void skip(int bytes) {
        in.position(in.position() + bytes);
    }
}
