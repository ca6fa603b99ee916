package compileloop.worker;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** JUnit 5 and 6, and whatever else has an engine for their platform. */
final class Platform implements Framework {
    private static final String LAUNCHER = "org.junit.platform.launcher.", ENGINE = "org.junit.platform.engine.";
    private static final Test NONE = new Test("", "", "");
    private static final Pattern AROUND_NESTED = Pattern.compile("\\[class:([^\\]]+)]/\\[nested-class:");

    private final Ref launcher = Ref.type(LAUNCHER + "core.LauncherFactory").call("create");
    private final Ref selectors = Ref.type(ENGINE + "discovery.DiscoverySelectors");
    private final boolean selectsNested = // since JUnit 5.6
            ClassLoader.getSystemResource("org/junit/platform/engine/discovery/NestedMethodSelector.class") != null;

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
            List<Object> methods = methodSelectors(root, test);
            chosen.addAll(methods.isEmpty() ? List.of(selectors.call("selectClass", root).value()) : methods);
        }
        Map<Object, Test> owners = new HashMap<>();
        String type = LAUNCHER + "TestExecutionListener";
        Ref ours = Ref.implementing(type, (event, given) -> {
            if (event.startsWith("execution")) tell(event, given, owners, listener);
            return null;
        });
        List<Test> named = tests.stream().map(test -> new Test("", test.suite(), test.method())).distinct().toList();
        Predicate<Test> isWanted = found -> named.stream().anyMatch(test -> test.covers(found.suite(), found.method()));
        launcher.call("execute", request(new ArrayList<>(chosen), isWanted), ours.inArrayOf(type));
    }

    private List<Object> methodSelectors(Class<?> root, Test test) throws Throwable {
        List<Object> chosen = new ArrayList<>();
        if (test.root().equals(test.suite())) {
            for (Method method : methodsNamed(root, test.method())) chosen.add(selectors.call("selectMethod", root, method).value());
        } else if (test.suite().contains("$") && selectsNested) {
            Class<?> suite = Framework.load(test.suite());
            for (List<Class<?>> around : waysTo(suite, List.of(root))) {
                for (Method method : methodsNamed(suite, test.method())) {
                    chosen.add(selectors.call("selectNestedMethod", around, suite, method).value());
                }
            }
        }
        return chosen;
    }

    /** The classes around a `@Nested` one, for each place in which the last of `around` has or inherits it. */
    private static List<List<Class<?>>> waysTo(Class<?> suite, List<Class<?>> around) {
        List<List<Class<?>>> ways = new ArrayList<>();
        for (Class<?> type = around.get(around.size() - 1); type != null; type = type.getSuperclass()) {
            for (Class<?> inner : type.getDeclaredClasses()) {
                if (inner == suite) {
                    ways.add(new ArrayList<>(around));
                } else if (isNested(inner) && !around.contains(inner)) {
                    List<Class<?>> deeper = new ArrayList<>(around);
                    deeper.add(inner);
                    ways.addAll(waysTo(suite, deeper));
                }
            }
        }
        return ways;
    }

    private static boolean isNested(Class<?> inner) {
        boolean canRun = (inner.getModifiers() & (Modifier.STATIC | Modifier.ABSTRACT | Modifier.PRIVATE)) == 0;
        return canRun && Arrays.stream(inner.getAnnotations()).anyMatch(mark -> mark.annotationType().getSimpleName().equals("Nested"));
    }

    /** An inherited nested test runs once for each class that inherits it. Gives that one's name, as `[ListTest]`. */
    private static String heirOf(Ref node, String suite) throws Throwable {
        Matcher around = AROUND_NESTED.matcher(node.text("getUniqueId"));
        if (!around.find() || suite.startsWith(around.group(1) + "$")) return "";
        return "[" + around.group(1).substring(around.group(1).lastIndexOf('.') + 1) + "]";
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
        String name = method.isEmpty() ? "" : node.text("getLegacyReportingName").replaceAll("\\(\\)$", "") + heirOf(node, suite);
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
