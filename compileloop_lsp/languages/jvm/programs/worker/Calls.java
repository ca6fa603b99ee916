package compileloop.worker;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Called by {@link CallHooks}. Tells the client of each call that leaves one top-level class for another, or a test for
 * the main code. Each answer is `event` and one of these in JSON, with the values of {@link CallValues}:
 *
 * <pre>
 * {"member", "on", "makes", "arguments", "inside", "result" or "threw"}   a call; `inside` has the events during it
 * {"changed": value}                                                    what an argument or a result has become
 * {"lost": "limit" or "threads" or "unfinished"}                        calls were made here that are not told
 * {"dropped": count}                                                    how many the last test made itself
 * {"wrote": class}                                                      another class has set one of its fields
 * {"test": method}                                                      the next test begins
 * </pre>
 */
public final class Calls {
    /** For each test. The two are apart, so that a busy inner loop leaves room for the test's own calls. */
    private static final int MOST_OUTER_CALLS = 1_000, MOST_INNER_CALLS = 300, DEEPEST = 40;
    private static final long MOST_WORK = 5_000_000;
    /** For each run, in characters. */
    private static final long MOST_TOLD = 8_000_000, MOST_TOLD_WITH_INNER_CALLS = 2_000_000;
    private static final ThreadLocal<Deque<Frame>> STACKS = ThreadLocal.withInitial(ArrayDeque::new);
    private static final Map<String, Member> MEMBERS = new HashMap<>();

    private static Client client;
    private static CallValues values;
    private static Variation variation;
    /** The outermost call that is being recorded, in any thread. */
    private static Call outermost;
    private static int outerCalls, innerCalls, dropped;
    private static long told;
    /** Reading a value may run code of the project, which is then no call of the tests. */
    private static boolean isReading;
    private static boolean hasLostTrack;

    private record Call(Call around, int depth, Object on, Object[] arguments, String start, List<String> inside) {}

    private static final class Frame {
        final Member member;
        /** The innermost call that is recorded, and whether it is this frame's own. */
        Call call;
        boolean isRecorded, isLost;
        /** For a constructor: the class after `new`, and whether `super(...)` or `this(...)` is being called. */
        String makes;
        boolean delegates;
        Object self;

        Frame(Member member) {
            this.member = member;
        }
    }

    private static final Frame BOTTOM = new Frame(new Member("", "", "", 0, Member.TESTS));

    private Calls() {}

    static synchronized void start(Client listener, ProjectLoader loader, int seed) {
        variation = new Variation(seed, loader);
        client = listener;
        values = new CallValues(loader, facts -> client.tell("class", facts));
        outermost = null;
        outerCalls = innerCalls = dropped = 0;
        told = 0;
        hasLostTrack = false;
    }

    static synchronized void beginTest(String method) {
        endTest();
        add(null, "{\"test\":" + CallValues.quoted(method) + "}");
    }

    static synchronized void endTest() {
        if (dropped > 0) add(null, "{\"dropped\":" + dropped + "}");
        outerCalls = innerCalls = dropped = 0;
        hasLostTrack = false;
        values.endTest();
    }

    public static synchronized Object[] entered(Object on, Object[] arguments, String text) {
        if (isReading) return arguments;
        Frame caller = top(), frame = new Frame(member(text));
        frame.call = caller.call;
        frame.isLost = caller.isLost;
        frame.makes = caller.delegates ? caller.makes : frame.member.className();
        frame.self = on;
        STACKS.get().push(frame);
        if (frame.member.owner().equals(caller.member.owner()) || !frame.member.mayBeCalledByOthers()) return arguments;
        String obstacle = obstacleTo(caller);
        if (obstacle == null) {
            if (isByTest(caller)) variation.vary(arguments);
            reading(() -> open(frame, caller, arguments));
        } else {
            if (!frame.isLost) lose(caller.call == null ? outermost : caller.call, obstacle);
            if (!frame.isLost && caller.call == null) dropped++;
            frame.isLost = true;
        }
        return arguments;
    }

    public static synchronized void writes(String className, String field) {
        if (isReading || top().isLost || values.isFollowed(className, field)) return;
        addOnce(top().call, "{\"wrote\":" + CallValues.quoted(className) + "}");
    }

    public static synchronized void delegates(String text) {
        if (!isReading && top().member == member(text)) top().delegates = true;
    }

    public static synchronized void made(Object self, String text) {
        if (isReading || top().member != member(text)) return;
        top().delegates = false;
        top().self = self;
    }

    public static synchronized Object returned(Object result, String text) {
        Frame frame = isReading ? null : leave(member(text));
        if (frame == null) return result;
        if (frame.member.name().equals("<clinit>") && !frame.member.isTest()) values.noteConstants((Class<?>) frame.self);
        if (!frame.isRecorded) return result;
        Object given = frame.member.isConstructor() ? frame.self : values.wrappers.forResult(result, frame.member, top().member.owner());
        reading(() -> close(frame, "\"result\":" + values.watched(given)));
        if (isByTest(top()) && !top().delegates) variation.lookAt(frame.member.descriptor().endsWith(")V") ? frame.self : given);
        return frame.member.isConstructor() ? null : given;
    }

    public static synchronized void threw(Throwable error, String text) {
        Frame frame = isReading ? null : leave(member(text));
        while (frame != null) {
            Frame ended = frame;
            if (ended.isRecorded) reading(() -> close(ended, "\"threw\":" + values.thrown(error)));
            // A constructor has no handler around its `super(...)`.
            frame = top().delegates ? STACKS.get().pop() : null;
        }
    }

    private static String obstacleTo(Frame caller) {
        if (caller.call == null && outermost != null) return "threads";
        if (caller.isLost || values.work() > MOST_WORK || told > MOST_TOLD) return "limit";
        if (caller.call == null) return outerCalls < MOST_OUTER_CALLS ? null : "limit";
        return innerCalls < MOST_INNER_CALLS && caller.call.depth < DEEPEST && told < MOST_TOLD_WITH_INNER_CALLS ? null : "limit";
    }

    private static boolean isByTest(Frame caller) {
        return caller.call == null && caller.member.isTest();
    }

    private static void open(Frame frame, Frame caller, Object[] arguments) {
        for (String change : values.changes(null)) add(caller.call, change);
        List<String> given = new ArrayList<>();
        for (int i = 0; i < arguments.length; i++) {
            arguments[i] = values.wrappers.forArgument(arguments[i], caller.member.owner());
            given.add(values.watched(arguments[i]));
        }
        Object on = frame.self instanceof Class ? null : frame.self;
        String target = frame.member.isConstructor() ? "\"makes\":" + values.className(frame.makes) : "\"on\":" + values.watched(on);
        String start = "{\"member\":" + CallValues.quoted(frame.member.toString()) + "," + target + ",\"arguments\":" + given;
        frame.call = new Call(caller.call, caller.call == null ? 0 : caller.call.depth + 1, on, arguments, start, new ArrayList<>());
        frame.isRecorded = true;
        if (caller.call != null) {
            innerCalls++;
        } else {
            outerCalls++;
            outermost = frame.call;
        }
    }

    private static void close(Frame frame, String outcome) {
        Call call = frame.call;
        if (call.around == null) outermost = null;
        call.inside.addAll(values.changes(call.on, call.arguments));
        add(call.around, call.start + ",\"inside\":" + call.inside + "," + outcome + "}");
    }

    /** Frames above the member's own were left unseen, as when the stack overflowed in a hook. */
    private static Frame leave(Member member) {
        Deque<Frame> stack = STACKS.get();
        if (top().member != member && stack.stream().noneMatch(frame -> frame.member == member)) return null;
        while (top().member != member) {
            Frame frame = stack.pop();
            if (!frame.isRecorded) continue;
            if (frame.call.around == null) outermost = null;
            lose(frame.call.around, "unfinished");
        }
        return stack.pop();
    }

    private static void lose(Call during, String reason) {
        String event = "{\"lost\":\"" + reason + "\"}";
        if (during != null || !hasLostTrack) addOnce(during, event);
        hasLostTrack |= during == null;
    }

    private static void addOnce(Call during, String event) {
        if (during == null && told > MOST_TOLD && hasLostTrack) return;
        if (during == null || during.inside.isEmpty() || !during.inside.get(during.inside.size() - 1).equals(event)) add(during, event);
    }

    private static void add(Call during, String event) {
        if (during != null) {
            during.inside.add(event);
        } else {
            client.tell("event", event);
            told += event.length();
            hasLostTrack = false;
        }
    }

    private static void reading(Runnable work) {
        isReading = true;
        try {
            work.run();
        } finally {
            isReading = false;
        }
    }

    private static Frame top() {
        Frame top = STACKS.get().peek();
        return top == null ? BOTTOM : top;
    }

    private static Member member(String text) {
        return MEMBERS.computeIfAbsent(text, Member::of);
    }
}
