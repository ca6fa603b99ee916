package compileloop.worker;

import java.time.Duration;
import java.util.Arrays;
import java.util.function.BooleanSupplier;

/** Runs the project's code in a thread of its own, and ends it at a limit or when the client cancels. */
record TestThreads(ClassLoader loader, BooleanSupplier isCancelled) {
    private static final long GLANCE_MILLIS = 10, POLL_MILLIS = 100, GRACE_MILLIS = 2000;
    /** Limits are in processor time, which a busy machine does not stretch. A test may wait this much longer. */
    private static final int WAITING_FACTOR = 4;
    private static final int MOST_IDLE_THREADS = 50;
    private static final ThreadGroup THREADS = new ThreadGroup("tests");
    /** The first test also pays for loading JUnit. */
    private static long startUpMillis = 10_000;

    /** False if the thread would not end. {@link Probe#stopped} tells whether it was stopped, and why. */
    boolean run(long mostSteps, long mostMillis, Runnable work) throws InterruptedException {
        Thread thread = new Thread(THREADS, work, "main");
        thread.setContextClassLoader(loader);
        Probe.start(mostSteps);
        thread.start();
        if (goesOn(thread)) watch(thread, mostMillis + startUpMillis);
        startUpMillis = 0;
        if (thread.isAlive()) Probe.stop(isCancelled.getAsBoolean() ? "cancelled" : "endless");
        for (long waited = 0; thread.isAlive() && waited < GRACE_MILLIS; waited += GLANCE_MILLIS) {
            // Again and again, since the next test may sleep too. A busy thread would carry the flag to who knows where.
            if (thread.getState() != Thread.State.RUNNABLE) interrupt(thread);
            thread.join(GLANCE_MILLIS);
        }
        return !thread.isAlive();
    }

    private void watch(Thread thread, long mostMillis) throws InterruptedException {
        long started = processorMillis(), last = started, waited = 0;
        while (last - started < mostMillis && waited < WAITING_FACTOR * mostMillis && goesOn(thread)) {
            long now = processorMillis();
            if (now == last) waited += POLL_MILLIS;
            last = now;
        }
    }

    /** Waits for one poll at most. */
    private boolean goesOn(Thread thread) throws InterruptedException {
        for (long waited = 0; waited < POLL_MILLIS; waited += GLANCE_MILLIS) {
            thread.join(GLANCE_MILLIS);
            if (!thread.isAlive() || Probe.stopped() != null || isCancelled.getAsBoolean()) return false;
        }
        return true;
    }

    /** Of the threads that tests have started. False if they stay busy, or are too many. */
    static boolean endTheRest() throws InterruptedException {
        Thread[] all = new Thread[MOST_IDLE_THREADS];
        Thread[] left = Arrays.copyOf(all, THREADS.enumerate(all));
        for (Thread thread : left) interrupt(thread);
        for (Thread thread : left) {
            for (long waited = 0; thread.getState() == Thread.State.RUNNABLE; waited += POLL_MILLIS) {
                if (waited > GRACE_MILLIS) return false;
                thread.join(POLL_MILLIS);
            }
        }
        return left.length < MOST_IDLE_THREADS;
    }

    /** A library's class whose initialiser is interrupted, as Mockito's while it attaches its agent, stays broken. */
    private static void interrupt(Thread thread) {
        if (Arrays.stream(thread.getStackTrace()).noneMatch(frame -> frame.getMethodName().equals("<clinit>"))) thread.interrupt();
    }

    private static long processorMillis() {
        return ProcessHandle.current().info().totalCpuDuration().map(Duration::toMillis).orElse(0L);
    }
}
