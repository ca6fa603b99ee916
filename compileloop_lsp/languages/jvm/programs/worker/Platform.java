package compileloop.worker;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** JUnit 5 and 6, and whatever else has an engine for their platform. */
final class Platform implements Framework {
    private static final String LAUNCHER = "org.junit.platform.launcher.", ENGINE = "org.junit.platform.engine.";
    private static final Test NONE = new Test("", "", "");

    private final Ref launcher = Ref.type(LAUNCHER + "core.LauncherFactory").call("create");
    private final Ref selectors = Ref.type(ENGINE + "discovery.DiscoverySelectors");

    Platform() throws Throwable {}

    @Override
    public void discover(List<Class<?>> classes, Consumer<Test> found) throws Throwable {
        List<Object> chosen = new ArrayList<>();
        for (Class<?> each : classes) chosen.add(selectors.call("selectClass", each).value());
        launcher.call("discover", request(chosen, test -> {
            if (!test.method().isEmpty()) found.accept(test);
            return true;
        }));
    }

    @Override
    public void run(List<Test> tests, Listener listener) throws Throwable {
        Set<Object> chosen = new LinkedHashSet<>();
        for (Test test : tests) {
            Class<?> root = Framework.load(test.root());
            // Selecting a method is quicker, but a field or a member of a suite is found only through its class.
            List<Method> methods = test.root().equals(test.suite()) ? methodsNamed(root, test.method()) : List.of();
            if (methods.isEmpty()) chosen.add(selectors.call("selectClass", root).value());
            for (Method method : methods) chosen.add(selectors.call("selectMethod", root, method).value());
        }
        Map<Object, Test> owners = new HashMap<>();
        String type = LAUNCHER + "TestExecutionListener";
        Ref ours = Ref.implementing(type, (event, given) -> {
            if (event.startsWith("execution")) tell(event, given, owners, listener);
            return null;
        });
        Predicate<Test> isWanted = found -> tests.stream().anyMatch(test -> test.covers(found.suite(), found.method()));
        launcher.call("execute", request(new ArrayList<>(chosen), isWanted), ours.inArrayOf(type));
    }

    /** `owners` has the test of each node so far. */
    private static void tell(String event, Object[] given, Map<Object, Test> owners, Listener listener) throws Throwable {
        Ref node = new Ref(given[0]);
        Test above = owners.getOrDefault(node.call("getParentId").orNull(), NONE), owner = ownerOf(node, above);
        owners.put(node.text("getUniqueId"), owner);
        String suite = owner.suite(), method = owner.method();
        boolean isTest = node.is("isTest");
        if (event.equals("executionStarted")) {
            if (!method.isEmpty()) listener.began(suite, method);
            return;
        }
        Ref result = event.equals("executionFinished") ? new Ref(given[1]) : null;
        String said = result == null ? "" : result.text("getStatus");
        String status = said.equals("SUCCESSFUL") ? "passed" : said.equals("FAILED") ? "failed" : "skipped";
        if (!isTest && status.equals("passed")) return;
        String name = method.isEmpty() ? "" : node.text("getLegacyReportingName").replaceAll("\\(\\)$", "");
        String arguments = above.method().isEmpty() ? "" : node.text("getDisplayName").replaceAll("^\\[\\d+] ", "");
        listener.ended(suite, method, name, arguments, status, result == null ? null : (Throwable) result.call("getThrowable").orNull());
    }

    /** An invocation or a dynamic test belongs to the method above it. What is no method goes by its name. */
    private static Test ownerOf(Ref node, Test above) throws Throwable {
        if (!above.method().isEmpty()) return above;
        Ref source = new Ref(node.call("getSource").orNull());
        String kind = source.value() == null ? "" : source.value().getClass().getSimpleName();
        String suite = kind.equals("ClassSource") || kind.equals("MethodSource") ? source.text("getClassName") : above.suite();
        String root = above.root().isEmpty() ? suite : above.root();
        if (kind.equals("MethodSource")) return new Test(root, suite, source.text("getMethodName"));
        if (node.is("isTest")) return new Test(root, suite, Framework.methodOf(node.text("getLegacyReportingName")));
        boolean isFile = kind.equals("ClasspathResourceSource") || kind.equals("FileSource"); // such as Cucumber's feature
        return new Test(root, isFile ? node.text("getDisplayName") : suite, "");
    }

    private static Test ownerOf(Ref descriptor) throws Throwable {
        Object parent = descriptor.call("getParent").orNull();
        return parent == null ? NONE : ownerOf(descriptor, ownerOf(new Ref(parent)));
    }

    /** `isWanted` is asked about each node that the build's tags let through. */
    private Object request(List<Object> chosen, Predicate<Test> isWanted) throws Throwable {
        Ref request = Ref.type(LAUNCHER + "core.LauncherDiscoveryRequestBuilder").call("request")
                .call("selectors", chosen)
                .call("configurationParameter", "junit.jupiter.execution.parallel.enabled", "false");
        List<Ref> filters = new ArrayList<>();
        for (String kind : List.of("include", "exclude")) {
            if (!Framework.tags(kind).isEmpty()) filters.add(Ref.type(LAUNCHER + "TagFilter").call(kind + "Tags", Framework.tags(kind)));
        }
        filters.add(Ref.implementing(LAUNCHER + "PostDiscoveryFilter", (apply, given) ->
                Ref.type(ENGINE + "FilterResult").call("includedIf", isWanted.test(ownerOf(new Ref(given[0])))).value()));
        for (Ref filter : filters) request.call("filters", filter.inArrayOf(ENGINE + "Filter"));
        return request.call("build").value();
    }

    private static List<Method> methodsNamed(Class<?> suite, String name) {
        List<Method> methods = new ArrayList<>();
        for (Class<?> type = suite; type != null; type = type.getSuperclass()) methods.addAll(List.of(type.getDeclaredMethods()));
        methods.addAll(List.of(suite.getMethods())); // those of interfaces
        Set<List<Class<?>>> signatures = new HashSet<>();
        methods.removeIf(method -> !method.getName().equals(name) || !signatures.add(List.of(method.getParameterTypes())));
        return methods;
    }
}
