package compileloop.worker;

import java.io.PrintStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Function;

/**
 * Finds and runs tests among classes in memory. Its arguments are the folders of the class path, that for the tests'
 * classes first. Each request is a line of fields with tabs between them:
 *
 * <pre>
 * classes  main|test|patch  (name base64)...     changes to a layer; a class with no bytes is gone. The patch hides the others
 * remembering  file:line...                      the lines of the methods that remember their results
 * discover  class...
 * run  variant  options  (group steps milliseconds root class method)...
 * </pre>
 *
 * The last two are answered with the lines of {@link Run}, then `done`, or `spoiled` if the JVM must be replaced.
 */
public final class Main {
    private final Client client;
    private final Map<String, Map<String, byte[]>> layers =
            Map.of("main", new HashMap<>(), "test", new HashMap<>(), "patch", new HashMap<>());
    private final Map<byte[], byte[]> probed = new WeakHashMap<>();
    private final Map<byte[], byte[]> unprobed = new WeakHashMap<>();
    private final Map<byte[], byte[]> hooked = new WeakHashMap<>();
    private final Framework framework = Framework.onClassPath();
    private final Leaks leaks = new Leaks();
    private final List<URL> roots = new ArrayList<>();
    private Set<String> remembering = Set.of();

    private Main(Client client, List<String> folders) throws Throwable {
        this.client = client;
        for (String folder : folders) roots.add(Files.createDirectories(Path.of(folder)).toUri().toURL());
    }

    public static void main(String[] arguments) {
        Client client = new Client(System.in);
        PrintStream errors = System.err;
        try {
            Main worker = new Main(client, List.of(arguments));
            while (true) worker.serve(client.nextRequest());
        } catch (Throwable failure) {
            errors.println(failure);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private void serve(List<String> fields) throws Exception {
        List<String> rest = fields.subList(1, fields.size());
        switch (fields.get(0)) {
            case "classes" -> change(layers.get(rest.get(0)), rest.subList(1, rest.size()));
            case "remembering" -> remember(rest);
            case "discover" -> client.tell(discover(rest) ? "done" : "spoiled");
            case "run" -> client.tell(run(rest) ? "done" : "spoiled");
            default -> { } // a `cancel` that has had its effect, or came too late
        }
    }

    private boolean discover(List<String> classes) throws Exception {
        Run run = new Run(framework, loader(this::withProbes), client, Set.of(), "0");
        try (run) {
            run.discover(classes);
        }
        return !run.spoiled;
    }

    private boolean run(List<String> fields) throws Exception {
        Set<String> options = Set.of(fields.get(1).split(","));
        boolean inFull = options.contains("inFull");
        Function<String, byte[]> withProbes = inFull ? this::withProbes : this::withProbesInMainCode;
        ProjectLoader loader = loader(options.contains("calls") ? this::withCallHooks : withProbes);
        Run run = new Run(framework, loader, client, options, fields.get(0));
        try (run) {
            run.run(Group.listed(fields.subList(2, fields.size())));
        }
        return !run.spoiled && !(inFull && leaks.areHarmful());
    }

    private ProjectLoader loader(Function<String, byte[]> classes) {
        return new ProjectLoader(roots.toArray(URL[]::new), classes);
    }

    private synchronized byte[] withProbes(String name) {
        byte[] bytes = classNamed(name);
        return bytes == null ? null : probed.computeIfAbsent(bytes, key -> ClassRewriter.withProbes(name, key, remembering));
    }

    private synchronized byte[] withProbesInMainCode(String name) {
        if (!layers.get("test").containsKey(name)) return withProbes(name);
        return unprobed.computeIfAbsent(classNamed(name), key -> ClassRewriter.withoutProbes(key));
    }

    private synchronized byte[] withCallHooks(String name) {
        byte[] bytes = classNamed(name);
        boolean isTest = layers.get("test").containsKey(name);
        return bytes == null ? null : hooked.computeIfAbsent(bytes, key -> ClassRewriter.withCallHooks(name, key, isTest));
    }

    private byte[] classNamed(String name) {
        return layers.get("patch").getOrDefault(name, layers.get("test").getOrDefault(name, layers.get("main").get(name)));
    }

    private synchronized void change(Map<String, byte[]> classes, List<String> fields) {
        for (int i = 0; i < fields.size(); i += 2) {
            if (fields.get(i + 1).isEmpty()) classes.remove(fields.get(i));
            else classes.put(fields.get(i), Base64.getDecoder().decode(fields.get(i + 1)));
        }
    }

    private synchronized void remember(List<String> lines) {
        remembering = Set.copyOf(lines);
        probed.clear();
    }
}
