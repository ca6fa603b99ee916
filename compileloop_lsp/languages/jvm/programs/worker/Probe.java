package compileloop.worker;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Called by the project's code on every line. Counting steps ends an endless loop however busy the machine is. */
public final class Probe {
    private static final Map<String, Integer> NUMBERS = new HashMap<>();
    private static final List<String> PLACES = new ArrayList<>();
    private static int[] counts = new int[1024];
    /** The places that ran on behalf of a class's initialiser. */
    private static final BitSet SHARED = new BitSet();
    private static boolean initialising;
    /** Whether some code runs without probes. */
    static volatile boolean incomplete;
    private static long steps;
    private static long mostSteps;
    private static volatile String stopped;

    private Probe() {}

    public static void hit(int place) {
        if (counts[place]++ == 0 || initialising) noteInitialiser(place);
        if (++steps > mostSteps) stop("endless");
        if (stopped != null) throw new Stop();
    }

    /** Walking the stack is slow, so it is done only from an initialiser's start to the first line after it. */
    private static synchronized void noteInitialiser(int place) {
        if (PLACES.get(place).startsWith("once:")) initialising = true;
        if (!initialising || SHARED.get(place)) return;
        initialising = StackWalker.getInstance().walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("<clinit>")));
        SHARED.set(place, initialising);
    }

    /** Stands in for `System.exit`. */
    public static void exit(int status) {
        stop("exited");
        throw new Stop();
    }

    static synchronized int number(String place) {
        return NUMBERS.computeIfAbsent(place, key -> {
            PLACES.add(key);
            if (PLACES.size() > counts.length) counts = Arrays.copyOf(counts, 2 * counts.length);
            return PLACES.size() - 1;
        });
    }

    static synchronized void start(long limit) {
        Arrays.fill(counts, 0, PLACES.size(), 0);
        SHARED.clear();
        steps = 0;
        mostSteps = limit;
        stopped = null;
    }

    /** From now on every line throws, so catching the error does not help the code to go on. */
    static void stop(String reason) {
        if (stopped == null) stopped = reason;
    }

    static String stopped() {
        return stopped;
    }

    static long steps() {
        return steps;
    }

    /**
     * As `when:file:line:count;`, those that ran since the last call. `when` is `once` in an initialiser, `shared` in
     * what one has called, and else `each`.
     */
    static synchronized String takeLines() {
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < PLACES.size(); i++) {
            if (counts[i] == 0) continue;
            out.append(SHARED.get(i) ? PLACES.get(i).replaceFirst("^each", "shared") : PLACES.get(i)).append(':').append(counts[i]).append(';');
            counts[i] = 0;
        }
        return out.toString();
    }

    private static final class Stop extends Error {
        Stop() {
            super("stopped by CompileLoop", null, false, false);
        }
    }
}
