package compileloop.worker;

import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;

/**
 * One request, on one variant of the project. Closing it undoes what the tests did to the JVM. It answers:
 *
 * <pre>
 * found  root  class  method                    a discovery's test
 * thrown  summary,  or  stopped  reason         it has missed some
 * group  lines  name  sharesContext?
 * began  lines  class  method
 * ended  lines  class  method  status  origin  name  arguments  printed  exception  message  trace      the last six in base64
 * groupEnded  lines  stopped  steps  milliseconds  allLinesSeen?  seen
 * </pre>
 *
 * `lines` ran since the last answer, and are told with the option `lines`. `failFast` ends the run after a group that
 * did not pass. Only `inFull` tells `began`, output and stack traces, follows the tests' own lines, and waits for the client.
 * `calls` adds the answers of {@link Calls}, and the variant is then the seed of a {@link Variation}.
 */
final class Run implements AutoCloseable, Framework.Listener {
    private static final String SEEN = "compileloop.seen.";
    private static final int LONGEST_TEXT = 200_000, LONGEST_VALUE = 200;
    private static final long DISCOVERY_STEPS = 200_000_000, DISCOVERY_MILLIS = 60_000, CLEAN_UP_MILLIS = 10_000;

    private final Framework framework;
    private final ProjectLoader loader;
    private final Client client;
    private final TestThreads threads;
    private final boolean withLines, withCalls, failFast, inFull;
    private final Properties properties = (Properties) System.getProperties().clone();
    private final Locale locale = Locale.getDefault();
    private final TimeZone zone = TimeZone.getDefault();
    private volatile boolean hasPassed, hasFailed;
    /** Later rows of a test with parameters must not overwrite what the failing one saw. */
    private volatile String seenAtFailure;
    /** Whether this JVM can no longer be trusted with another test. */
    volatile boolean spoiled;

    Run(Framework framework, ProjectLoader loader, Client client, Set<String> options, String variant) {
        this.framework = framework;
        this.loader = loader;
        this.client = client;
        SystemLoader.current = loader;
        threads = new TestThreads(loader, client::hasCancelled);
        withLines = options.contains("lines");
        failFast = options.contains("failFast");
        inFull = options.contains("inFull");
        withCalls = options.contains("calls");
        if (withCalls) Calls.start(client, loader, Integer.parseInt(variant));
        System.setProperty("compileloop.variant", variant);
        System.setIn(InputStream.nullInputStream());
        System.setOut(Printed.stream());
        System.setErr(Printed.stream());
    }

    void discover(List<String> names) throws InterruptedException {
        spoiled = !threads.run(DISCOVERY_STEPS, DISCOVERY_MILLIS, () -> {
            try {
                List<Class<?>> classes = new ArrayList<>();
                for (String name : names) classes.add(Framework.load(name));
                framework.discover(classes, test -> client.tell("found", test.root(), test.suite(), test.method()));
            } catch (Throwable failure) {
                client.tell("thrown", new Thrown(failure).summary());
            }
        });
        if (Probe.stopped() != null) client.tell("stopped", Probe.stopped());
    }

    void run(Collection<Group> groups) throws InterruptedException {
        for (Group group : groups) {
            hasPassed = hasFailed = false;
            seenAtFailure = null;
            Printed.take();
            long started = System.nanoTime();
            boolean hasEnded = threads.run(group.mostSteps(), group.mostMillis(), () -> run(group));
            long millis = (System.nanoTime() - started) / 1_000_000;
            String stopped = Probe.stopped() == null ? "" : Probe.stopped();
            String seen = Objects.requireNonNullElse(seenAtFailure, seen());
            if (withCalls && hasEnded) Calls.endTest();
            client.tell("groupEnded", lines(), stopped, Probe.steps(), millis, Probe.incomplete ? 0 : 1, seen);
            if (!hasEnded) spoiled = true;
            if (spoiled || client.hasCancelled() || failFast && (hasFailed || !hasPassed || !stopped.isEmpty())) break;
        }
        if (spoiled || !Leaks.HAS_SPRING) return;
        TestThreads uncancelled = new TestThreads(loader, () -> false);
        spoiled = !uncancelled.run(Long.MAX_VALUE, CLEAN_UP_MILLIS, Leaks::closeSpringContexts);
    }

    private void run(Group group) {
        try {
            client.tell("group", lines(), group.name(), inFull && sharesContext(group.name()) ? 1 : 0);
            if (inFull) client.waitForGo();
            framework.run(group.tests(), this);
        } catch (Throwable failure) { // the framework's own, or an OutOfMemoryError, which JUnit lets through
            ended("", "", "", "", "failed", failure);
        }
    }

    private static boolean sharesContext(String suite) {
        try {
            return sharesContext(Framework.load(suite));
        } catch (ClassNotFoundException | LinkageError unknown) {
            return false;
        }
    }

    /** An extension, such as Spring's, may hand what it set up for one class to the next. */
    private static boolean sharesContext(Class<?> suite) {
        return suite != null && (sharesContext(suite.getSuperclass()) || Arrays.stream(suite.getAnnotations())
                .anyMatch(mark -> !mark.annotationType().getSimpleName().matches("DisplayName.*|Tags?|Test|.*Order|Deprecated")));
    }

    @Override
    public void began(String suite, String method) {
        if (withCalls) Calls.beginTest(method);
        if (inFull && Probe.stopped() == null) client.tell("began", lines(), suite, method);
    }

    @Override
    public void ended(String suite, String method, String name, String arguments, String status, Throwable failure) {
        if (Probe.stopped() != null) return; // once the code was stopped, its failures are our doing
        hasPassed |= status.equals("passed");
        if (!hasFailed && status.equals("failed")) seenAtFailure = seen();
        hasFailed |= status.equals("failed");
        String origin = "", exception = "", message = "", trace = "";
        if (status.equals("failed") && failure != null) {
            Thrown thrown = new Thrown(failure);
            exception = failure.getClass().getName();
            origin = inFull ? thrown.origin(loader::isOwn) : "";
            message = inFull ? thrown.message() : "";
            trace = inFull ? thrown.trace() : thrown.summary();
            if (inFull && trace.contains("OutOfMemoryError")) spoiled = true;
        }
        String printed = inFull ? Printed.take() : "";
        client.tell("ended", lines(), suite, method, status, origin,
                encoded(name), encoded(arguments), encoded(printed), encoded(exception), encoded(message), encoded(trace));
        if (inFull && !status.equals("passed")) client.waitForGo();
    }

    private String lines() {
        return withLines ? Probe.takeLines() : "";
    }

    /** What the probes in a patch have noted, as `number:base64;` for each. */
    private static String seen() {
        StringBuilder out = new StringBuilder();
        for (String name : System.getProperties().stringPropertyNames()) {
            if (!name.startsWith(SEEN)) continue;
            out.append(name.substring(SEEN.length())).append(':').append(encoded(System.clearProperty(name), LONGEST_VALUE)).append(';');
        }
        return out.toString();
    }

    private static String encoded(String text) {
        return encoded(text, LONGEST_TEXT);
    }

    private static String encoded(String text, int longest) {
        String start = text.length() > longest ? text.substring(0, longest) + "..." : text;
        return Base64.getEncoder().encodeToString(start.getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public void close() throws Exception {
        Probe.stop("endless"); // ends what the tests left running
        spoiled = spoiled || !TestThreads.endTheRest();
        System.setProperties(properties);
        Locale.setDefault(locale);
        TimeZone.setDefault(zone);
        SystemLoader.current = loader.getParent();
        loader.close();
    }
}
