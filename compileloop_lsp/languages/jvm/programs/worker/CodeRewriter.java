package compileloop.worker;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;

/** Rewrites one method's Code attribute, with instructions of ours among its own. */
final class CodeRewriter {
    private static final int FULL_FRAME = 255, ROOM_FOR_A_HANDLER = 32, PROBE_SIZE = 8;
    private static final int LDC_W = 19, IINC = 132, TABLE_SWITCH = 170, LOOKUP_SWITCH = 171, INVOKE_STATIC = 184;
    private static final int IRETURN = 172, RETURN = 177, PUT_STATIC = 179, PUT_FIELD = 181;
    private static final int INVOKE_SPECIAL = 183, NEW = 187, WIDE = 196, GOTO_W = 200;
    /** By opcode, twenty to a row. Zero stands for a length that varies. */
    private static final String LENGTHS = ""
            + "11111111111111112323" + "32222211111111111111" + "11111111111111222221" + "11111111111111111111"
            + "11111111111111111111" + "11111111111111111111" + "11111111111131111111" + "11111111111113333333"
            + "33333333320011111133" + "33333553231133110433" + "55";

    /** The constants that name {@link Probe}'s methods. */
    record Probes(int hit, int enter, int leave) {}

    /** Catches everything between two old offsets. `frame` has the types of its locals and its stack. */
    private record Handler(int start, int end, byte[] code, byte[] frame) {}

    private final ByteBuffer in;
    private final ByteBuffer code;
    private final ByteBuffer handlers;
    private final Map<String, ByteBuffer> attributes = new TreeMap<>();
    /** What comes before the instruction at an old offset. */
    private final Map<Integer, byte[]> inserted = new HashMap<>();
    private final List<Handler> added = new ArrayList<>();
    /** Where a jump to each old offset now lands: on what was inserted there, if anything was. */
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

    /**
     * With a probe at the start of each line and before each jump back. Null if the method has no lines.
     * An initialiser that is too long for that, as one that fills a large table is, gets one at its start.
     */
    byte[] withProbes(Probes probes, boolean isInitialiser, IntPredicate isRememberingLine, IntUnaryOperator constantForLine) {
        ByteBuffer lines = attributes.get("LineNumberTable");
        if (lines == null) return null;
        remembers = lines.limit() > 8 && isRememberingLine.test(lines.getChar(10));
        Map<Integer, Integer> places = linesToProbe(lines);
        if (isInitialiser && code.limit() + PROBE_SIZE * places.size() > Short.MAX_VALUE) places.keySet().removeIf(at -> at > 0);
        places.forEach((at, line) -> {
            ByteBuffer probe = ByteBuffer.allocate(6).put((byte) LDC_W).putChar((char) constantForLine.applyAsInt(line));
            insert(at, probe.put((byte) INVOKE_STATIC).putChar((char) probeAt(at, probes)).array());
        });
        return written(new byte[0], 1);
    }

    byte[] withCallHooks(CallHooks hooks) {
        for (int at = 0; at < code.limit(); at += lengthAt(at)) {
            if (opcode(at) == NEW) code.putChar(at + 1, (char) hooks.classAfterNew(code.getChar(at + 1)));
            if (opcode(at) == PUT_STATIC || opcode(at) == PUT_FIELD) insert(at, hooks.writes(code.getChar(at + 1)));
        }
        if (!hooks.followCalls()) return written(new byte[0], CallHooks.STACK);
        int body = 0, unfinished = 0;
        for (int at = 0; at < code.limit(); at += lengthAt(at)) {
            int opcode = opcode(at);
            if (isReturn(opcode)) insert(at, hooks.returned());
            if (!hooks.isConstructor() || body > 0) continue;
            if (opcode == NEW) unfinished++;
            if (opcode == INVOKE_SPECIAL && hooks.isConstructor(code.getChar(at + 1)) && unfinished-- == 0) {
                // This is `super(...)` or `this(...)`, which no handler may cover.
                body = at + lengthAt(at);
                insert(at, hooks.delegates());
                insert(body, hooks.made());
                added.add(new Handler(0, at, hooks.threw(), hooks.frameBeforeMade()));
            }
        }
        added.add(new Handler(body, code.limit(), hooks.threw(), hooks.frame()));
        attributes.putIfAbsent("StackMapTable", hooks.noFrames());
        return written(hooks.entered(), CallHooks.STACK);
    }

    private void insert(int at, byte[] more) {
        byte[] before = inserted.getOrDefault(at, new byte[0]);
        inserted.put(at, ByteBuffer.allocate(before.length + padded(more).length).put(before).put(more).array());
    }

    /** With nops to a multiple of four, so that the padding inside switch instructions stays right. */
    private static byte[] padded(byte[] instructions) {
        return Arrays.copyOf(instructions, (instructions.length + 3) & ~3);
    }

    /** Null if the method would grow past the reach of a jump. */
    private byte[] written(byte[] start, int moreStack) {
        for (int at = 0, shift = padded(start).length; at < moved.length; at++) {
            moved[at] = at + shift;
            if (inserted.containsKey(at)) shift += inserted.get(at).length;
        }
        int length = handlerAt(added.size());
        boolean stretchesJumps = inserted.keySet().stream().anyMatch(at -> at > 0);
        if (length > (stretchesJumps ? Short.MAX_VALUE : Character.MAX_VALUE)) {
            Probe.incomplete = true;
            return null;
        }

        ByteBuffer out = ByteBuffer.allocate(length + 3 * in.limit() + ROOM_FOR_A_HANDLER * added.size());
        out.putChar((char) (in.getChar(0) + moreStack)).putChar(in.getChar(2)).putInt(length).put(padded(start));
        for (int at = 0; at < code.limit(); at += lengthAt(at)) {
            if (inserted.containsKey(at)) out.put(inserted.get(at));
            copyInstruction(at, out);
        }
        for (Handler handler : added) out.put(handler.code);
        copyHandlers(out);
        // Only debuggers read the other attributes.
        ByteBuffer lines = attributes.get("LineNumberTable"), frames = attributes.get("StackMapTable");
        out.putChar((char) ((lines == null ? 0 : 1) + (frames == null ? 0 : 1)));
        if (lines != null) copyLines(lines, out);
        if (frames != null) copyFrames(frames, out);
        return Arrays.copyOf(out.array(), out.position());
    }

    private int probeAt(int at, Probes probes) {
        if (remembers && isReturn(opcode(at))) return at == 0 ? probes.hit() : probes.leave();
        return remembers && at == 0 ? probes.enter() : probes.hit();
    }

    /** The line of each instruction that gets a probe. */
    private Map<Integer, Integer> linesToProbe(ByteBuffer lines) {
        TreeMap<Integer, Integer> probes = new TreeMap<>();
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
        return probes;
    }

    private void copyHandlers(ByteBuffer out) {
        out.putChar((char) (handlers.limit() / 8 + added.size()));
        for (int at = 0; at < handlers.limit(); at += 2) {
            out.putChar(at % 8 == 6 ? handlers.getChar(at) : (char) moved[handlers.getChar(at)]);
        }
        for (int i = 0; i < added.size(); i++) {
            out.putChar((char) moved[added.get(i).start]).putChar((char) moved[added.get(i).end]);
            out.putChar((char) handlerAt(i)).putChar((char) 0); // of any type
        }
    }

    private void copyLines(ByteBuffer lines, ByteBuffer out) {
        out.put(lines.slice(0, 8));
        for (int at = 8; at < lines.limit(); at += 4) {
            out.putChar((char) moved[lines.getChar(at)]).putChar(lines.getChar(at + 2));
        }
    }

    /** The added handlers follow the code. */
    private int handlerAt(int index) {
        int at = moved[code.limit()];
        for (Handler before : added.subList(0, index)) at += before.code.length;
        return at;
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
        int start = out.position(), last = -1;
        out.put(frames.slice(0, 6)).putChar((char) (frames.getChar(6) + added.size()));
        frames.position(8);
        for (int at = -1; frames.hasRemaining(); last = moved[at]) {
            int kind = frames.get() & 0xff;
            at += 1 + (kind < 128 ? kind % 64 : frames.getChar());
            if (kind < 128) kind = kind < 64 ? 251 : 247;
            out.put((byte) kind).putChar((char) (moved[at] - last - 1));
            if (kind == FULL_FRAME) {
                for (int part = 0; part < 2; part++) {
                    char count = frames.getChar();
                    copyTypes(count, frames, out.putChar(count));
                }
            } else {
                copyTypes(kind == 247 ? 1 : kind - 251, frames, out);
            }
        }
        for (int i = 0; i < added.size(); last = handlerAt(i++)) {
            out.put((byte) FULL_FRAME).putChar((char) (handlerAt(i) - last - 1)).put(added.get(i).frame);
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
        return moved[at] + (inserted.containsKey(at) ? inserted.get(at).length : 0);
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
