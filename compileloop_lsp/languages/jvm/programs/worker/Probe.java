package compileloop.worker;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Called by the project's code on every line. Counting steps ends an endless loop however busy the machine is. */
public final class Probe {
    private static final Map<String, Integer> NUMBERS = new HashMap<>();
    private static final List<Place> PLACES = new ArrayList<>();
    private static int[] counts = new int[1024];
    /** The places that ran on behalf of a class's initialiser, or of a method that remembers its results. */
    private static final BitSet SHARED = new BitSet();
    private static boolean initialising;
    /** Calls of such methods that have not returned. After one that throws, all that follows counts as its work. */
    private static volatile int remembering;
    /** Whether some code runs without probes. */
    static volatile boolean incomplete;
    private static long steps;
    private static long mostSteps;
    private static volatile String stopped;

    private record Place(String when, String file, String line) {
        boolean isBeside(Place other) {
            return when.equals(other.when) && file.equals(other.file);
        }
    }

    private Probe() {}

    public static void hit(int place) {
        if (counts[place]++ == 0 || initialising) noteInitialiser(place);
        if (remembering > 0) share(place);
        if (++steps > mostSteps) stop("endless");
        if (stopped != null) throw new Stop();
    }

    /** In place of {@link #hit}, at the start of a method that remembers its results. */
    public static synchronized void enter(int place) {
        hit(place);
        remembering++;
    }

    /** The same at each of its returns. */
    public static synchronized void leave(int place) {
        if (remembering > 0) remembering--;
        hit(place);
    }

    private static synchronized void share(int place) {
        SHARED.set(place);
    }

    /** Walking the stack is slow, so it is done only from an initialiser's start to the first line after it. */
    private static synchronized void noteInitialiser(int place) {
        if (PLACES.get(place).when.equals("once")) initialising = true;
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
            String[] parts = key.split(":");
            PLACES.add(new Place(parts[0].intern(), parts[1].intern(), parts[2]));
            if (PLACES.size() > counts.length) counts = Arrays.copyOf(counts, 2 * counts.length);
            return PLACES.size() - 1;
        });
    }

    static synchronized void start(long limit) {
        Arrays.fill(counts, 0, PLACES.size(), 0);
        SHARED.clear();
        remembering = 0;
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
     * As `when:file:line,line:count,count;`, those that ran since the last call. `when` is `once` in an initialiser,
     * `shared` in what one has called or in a method that remembers, and else `each`. A file may come several times.
     */
    static synchronized String takeLines() {
        StringBuilder out = new StringBuilder();
        for (int first = 0; first < PLACES.size(); first++) {
            if (counts[first] == 0) continue;
            Place place = PLACES.get(first);
            StringJoiner lines = new StringJoiner(","), times = new StringJoiner(",");
            for (int i = first; i < PLACES.size() && PLACES.get(i).isBeside(place); i++) {
                if (counts[i] == 0 || SHARED.get(i) != SHARED.get(first)) continue;
                lines.add(PLACES.get(i).line);
                times.add(Integer.toString(counts[i]));
                counts[i] = 0;
            }
            String when = place.when.equals("each") && SHARED.get(first) ? "shared" : place.when;
            out.append(when).append(':').append(place.file).append(':').append(lines).append(':').append(times).append(';');
        }
        return out.toString();
    }

    private static final class Stop extends Error {
        Stop() {
            super("stopped by CompileLoop", null, false, false);
        }
    }
}
