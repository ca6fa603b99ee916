package compileloop.worker;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** TestNG 6.9 and newer. */
final class TestNG implements Framework {
    /** TestNG has no way to list tests but to start them. This ends it before the first set-up. */
    private static final class Listed extends RuntimeException {}

    @Override
    public void discover(List<Class<?>> classes, Consumer<Test> found) throws Throwable {
        Ref runner = runnerFor(classes);
        runner.call("addListener", Ref.implementing("org.testng.ISuiteListener", (event, given) -> {
            // Reflection would need Guice, which other methods of a suite mention.
            MethodHandle all = MethodHandles.lookup().findVirtual(Class.forName("org.testng.ISuite"), "getAllMethods", MethodType.methodType(List.class));
            for (Ref method : new Ref(all.invoke(given[0])).list()) {
                found.accept(new Test(classOf(method), classOf(method), method.text("getMethodName")));
            }
            throw new Listed();
        }).value());
        try {
            runner.call("run");
        } catch (Listed expected) {
            // No test has run.
        }
    }

    @Override
    public void run(List<Test> tests, Listener listener) throws Throwable {
        Set<Class<?>> classes = new LinkedHashSet<>();
        for (Test test : tests) classes.add(Framework.load(test.root()));
        Ref runner = runnerFor(List.copyOf(classes));
        runner.call("setMethodInterceptor", Ref.implementing("org.testng.IMethodInterceptor", (intercept, given) -> {
            List<Object> chosen = new ArrayList<>();
            for (Ref instance : new Ref(given[0]).list()) {
                String suite = classOf(instance.call("getMethod")), method = instance.call("getMethod").text("getMethodName");
                if (tests.stream().anyMatch(test -> test.covers(suite, method))) chosen.add(instance.value());
            }
            return chosen;
        }).value());
        for (String type : List.of("org.testng.ITestListener", "org.testng.IConfigurationListener")) {
            runner.call("addListener", Ref.implementing(type, (event, given) -> {
                if (event.startsWith("onTest") || event.equals("onConfigurationFailure") && given.length == 1) tell(event, new Ref(given[0]), listener);
                return null;
            }).value());
        }
        runner.call("run");
    }

    private static Ref runnerFor(List<Class<?>> classes) throws Throwable {
        Ref runner = Ref.type("org.testng.TestNG").create();
        runner.call("setUseDefaultListeners", false);
        runner.call("setVerbose", 0);
        runner.call("setTestClasses", (Object) classes.toArray(Class<?>[]::new));
        if (!Framework.tags("include").isEmpty()) runner.call("setGroups", String.join(",", Framework.tags("include")));
        if (!Framework.tags("exclude").isEmpty()) runner.call("setExcludedGroups", String.join(",", Framework.tags("exclude")));
        return runner;
    }

    private static String classOf(Ref methodOrResult) throws Throwable {
        return methodOrResult.call("getTestClass").text("getName");
    }

    private static void tell(String event, Ref result, Listener listener) throws Throwable {
        String suite = classOf(result), name = result.call("getMethod").text("getMethodName");
        if (event.equals("onTestStart")) {
            listener.began(suite, name);
            return;
        }
        String status = event.equals("onTestSuccess") ? "passed" : event.equals("onTestSkipped") ? "skipped" : "failed";
        String arguments = Arrays.deepToString((Object[]) result.call("getParameters").value()).replaceAll("(?s)^.|.$", "");
        listener.ended(suite, event.startsWith("onTest") ? name : "", name, arguments, status, (Throwable) result.call("getThrowable").value());
    }
}
