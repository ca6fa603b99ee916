package compileloop.worker;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;

/** Rewrites one method's Code attribute, with a probe at the start of each line and before each jump back. */
final class CodeRewriter {
    /** A multiple of four, so that the padding inside switch instructions stays right. */
    private static final int PROBE_SIZE = 8;
    private static final int LDC_W = 19, IINC = 132, TABLE_SWITCH = 170, LOOKUP_SWITCH = 171, INVOKE_STATIC = 184;
    private static final int WIDE = 196, GOTO_W = 200, IRETURN = 172, RETURN = 177;
    /** By opcode, twenty to a row. Zero stands for a length that varies. */
    private static final String LENGTHS = ""
            + "11111111111111112323" + "32222211111111111111" + "11111111111111222221" + "11111111111111111111"
            + "11111111111111111111" + "11111111111111111111" + "11111111111131111111" + "11111111111113333333"
            + "33333333320011111133" + "33333553231133110433" + "55";

    /** The constants that name {@link Probe}'s methods. */
    record Calls(int hit, int enter, int leave) {}

    private final ByteBuffer in;
    private final ByteBuffer code;
    private final ByteBuffer handlers;
    private final Map<String, ByteBuffer> attributes = new TreeMap<>();
    /** The line of each instruction that gets a probe. */
    private final TreeMap<Integer, Integer> probes = new TreeMap<>();
    /** Where a jump to each old offset now lands: on its probe, if it has one. */
    private final int[] moved;
    private boolean remembers;

    CodeRewriter(ByteBuffer in, IntFunction<String> texts) {
        this.in = in.position(4);
        code = take(in.getInt());
        handlers = take(8 * in.getChar());
        moved = new int[code.limit() + 1];
        for (int count = in.getChar(); count > 0; count--) {
            ByteBuffer attribute = take(6 + in.getInt(in.position() + 2));
            attributes.put(texts.apply(attribute.getChar(0)), attribute);
        }
    }

    /** Null if the method has no lines, or would grow past the reach of a jump. */
    byte[] rewrite(Calls calls, IntPredicate isRememberingLine, IntUnaryOperator constantForLine) {
        ByteBuffer lines = attributes.get("LineNumberTable");
        ByteBuffer frames = attributes.get("StackMapTable");
        if (lines == null) return null;
        remembers = lines.limit() > 8 && isRememberingLine.test(lines.getChar(10));
        placeProbes(lines);
        int length = moved[code.limit()];
        if (length > Short.MAX_VALUE) {
            Probe.incomplete = true;
            return null;
        }

        ByteBuffer out = ByteBuffer.allocate(length + 3 * in.limit());
        out.putChar((char) (in.getChar(0) + 1)).putChar(in.getChar(2)).putInt(length);
        for (int at = 0; at < code.limit(); at += lengthAt(at)) {
            if (probes.containsKey(at)) {
                out.put((byte) LDC_W).putChar((char) constantForLine.applyAsInt(probes.get(at)));
                out.put((byte) INVOKE_STATIC).putChar((char) callAt(at, calls)).putChar((char) 0); // and two nops
            }
            copyInstruction(at, out);
        }
        out.putChar((char) (handlers.limit() / 8));
        for (int at = 0; at < handlers.limit(); at += 2) {
            out.putChar(at % 8 == 6 ? handlers.getChar(at) : (char) moved[handlers.getChar(at)]);
        }
        out.putChar((char) (frames == null ? 1 : 2)).put(lines.slice(0, 8)); // only debuggers read the others
        for (int at = 8; at < lines.limit(); at += 4) {
            out.putChar((char) moved[lines.getChar(at)]).putChar(lines.getChar(at + 2));
        }
        if (frames != null) copyFrames(frames, out);
        byte[] bytes = new byte[out.position()];
        out.get(0, bytes);
        return bytes;
    }

    private int callAt(int at, Calls calls) {
        if (remembers && isReturn(opcode(at))) return at == 0 ? calls.hit() : calls.leave();
        return remembers && at == 0 ? calls.enter() : calls.hit();
    }

    private void placeProbes(ByteBuffer lines) {
        for (int at = 8; at < lines.limit(); at += 4) probes.put((int) lines.getChar(at), (int) lines.getChar(at + 2));
        for (int at = 0; at < code.limit(); at += lengthAt(at)) {
            boolean loops = isShortJump(opcode(at)) && code.getShort(at + 1) <= 0;
            boolean leaves = remembers && isReturn(opcode(at));
            if ((loops || leaves) && probes.floorKey(at) != null) probes.put(at, probes.floorEntry(at).getValue());
        }
        // The handlers of `finally` and `synchronized` guard themselves: a probe that throws there would loop.
        for (int at = 0; at < handlers.limit(); at += 8) {
            int start = handlers.getChar(at), end = handlers.getChar(at + 2), handler = handlers.getChar(at + 4);
            if (start <= handler && handler < end) probes.subMap(handler, end).clear();
        }
        for (int at = 0, shift = 0; at < moved.length; at++) {
            moved[at] = at + shift;
            if (probes.containsKey(at)) shift += PROBE_SIZE;
        }
    }

    private void copyInstruction(int at, ByteBuffer out) {
        int opcode = opcode(at), length = lengthAt(at), start = out.position();
        out.put(code.slice(at, length));
        if (isShortJump(opcode)) {
            out.putShort(start + 1, (short) jump(at, code.getShort(at + 1)));
        } else if (opcode == GOTO_W) {
            out.putInt(start + 1, jump(at, code.getInt(at + 1)));
        } else if (opcode == TABLE_SWITCH || opcode == LOOKUP_SWITCH) {
            int table = tableAt(at) - at;
            out.putInt(start + table, jump(at, code.getInt(at + table)));
            for (int entry = table + 12; entry < length; entry += opcode == TABLE_SWITCH ? 4 : 8) {
                out.putInt(start + entry, jump(at, code.getInt(at + entry)));
            }
        }
    }

    /** Frames with a short form are written in their long form, which holds any distance. */
    private void copyFrames(ByteBuffer frames, ByteBuffer out) {
        int start = out.position();
        out.put(frames.slice(0, 8));
        frames.position(8);
        for (int at = -1, last = -1; frames.hasRemaining(); last = moved[at]) {
            int kind = frames.get() & 0xff;
            at += 1 + (kind < 128 ? kind % 64 : frames.getChar());
            if (kind < 128) kind = kind < 64 ? 251 : 247;
            out.put((byte) kind).putChar((char) (moved[at] - last - 1));
            if (kind == 255) {
                for (int part = 0; part < 2; part++) {
                    char count = frames.getChar();
                    copyTypes(count, frames, out.putChar(count));
                }
            } else {
                copyTypes(kind == 247 ? 1 : kind - 251, frames, out);
            }
        }
        out.putInt(start + 2, out.position() - start - 6);
    }

    private void copyTypes(int count, ByteBuffer frames, ByteBuffer out) {
        for (int i = 0; i < count; i++) {
            byte tag = frames.get();
            out.put(tag);
            if (tag == 7) out.putChar(frames.getChar());
            if (tag == 8) out.putChar((char) instructionAt(frames.getChar())); // names its `new` instruction
        }
    }

    private int jump(int from, int distance) {
        return moved[from + distance] - instructionAt(from);
    }

    private int instructionAt(int at) {
        return moved[at] + (probes.containsKey(at) ? PROBE_SIZE : 0);
    }

    private int lengthAt(int at) {
        int table = tableAt(at);
        return switch (opcode(at)) {
            case TABLE_SWITCH -> table - at + 12 + 4 * (code.getInt(table + 8) - code.getInt(table + 4) + 1);
            case LOOKUP_SWITCH -> table - at + 8 + 8 * code.getInt(table + 4);
            case WIDE -> opcode(at + 1) == IINC ? 6 : 4;
            default -> LENGTHS.charAt(opcode(at)) - '0';
        };
    }

    private static int tableAt(int at) {
        return (at + 4) & ~3;
    }

    private static boolean isShortJump(int opcode) {
        return opcode >= 153 && opcode <= 168 || opcode == 198 || opcode == 199;
    }

    private static boolean isReturn(int opcode) {
        return opcode >= IRETURN && opcode <= RETURN;
    }

    private int opcode(int at) {
        return code.get(at) & 0xff;
    }

    private ByteBuffer take(int length) {
        ByteBuffer part = in.slice(in.position(), length);
        in.position(in.position() + length);
        return part;
    }
}
