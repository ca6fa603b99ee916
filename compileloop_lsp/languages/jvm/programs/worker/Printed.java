package compileloop.worker;

import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** What tests print. There is one for the JVM, because a logger keeps the stream that it first saw. */
final class Printed extends OutputStream {
    /** Of the start and of the end. The client shows less, so it never sees where the two meet. */
    private static final int KEPT = 32_768;
    private static final Printed ALL = new Printed();

    private final byte[] bytes = new byte[3 * KEPT];
    private int size;

    static PrintStream stream() {
        return new PrintStream(ALL, true, StandardCharsets.UTF_8);
    }

    /** Since the last call. */
    static String take() {
        synchronized (ALL) {
            String text = new String(ALL.bytes, 0, ALL.size, StandardCharsets.UTF_8);
            ALL.size = 0;
            return text;
        }
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] more, int from, int length) {
        for (int end = from + length; from < end; ) {
            if (size == bytes.length) {
                System.arraycopy(bytes, 2 * KEPT, bytes, KEPT, KEPT);
                size = 2 * KEPT;
            }
            int count = Math.min(end - from, bytes.length - size);
            System.arraycopy(more, from, bytes, size, count);
            size += count;
            from += count;
        }
    }
}
