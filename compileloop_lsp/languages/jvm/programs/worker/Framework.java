package compileloop.worker;

import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds and runs tests with the project's own JUnit or TestNG. The thread's context loader has their classes. */
interface Framework {
    Pattern METHOD = Pattern.compile("(?U)[\\w$]+(?=[(\\[{])");

    /** A method, with all its invocations; an empty one stands for the whole class. `root` is the class, or its suite. */
    record Test(String root, String suite, String method) {
        boolean covers(String otherSuite, String otherMethod) {
            return method.isEmpty() || suite.equals(otherSuite) && method.equals(otherMethod);
        }
    }

    /** An empty method stands for the whole class. */
    interface Listener {
        void began(String suite, String method);

        /** `name` is what a report would call it. `status` is passed, failed or skipped. */
        void ended(String suite, String method, String name, String arguments, String status, Throwable failure);
    }

    /** The tests that the build would run when it is given these classes. */
    void discover(List<Class<?>> classes, Consumer<Test> found) throws Throwable;

    /** With one set-up for each class. */
    void run(List<Test> tests, Listener listener) throws Throwable;

    static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, Thread.currentThread().getContextClassLoader());
    }

    /** A name in a report, without its parameters. */
    static String methodOf(String name) {
        Matcher method = METHOD.matcher(name);
        return method.lookingAt() ? method.group() : name;
    }

    /** The build's choice of tags, categories or groups: `kind` is `include` or `exclude`. */
    static List<String> tags(String kind) {
        String tags = System.getProperty("compileloop.tags." + kind, "");
        return tags.isEmpty() ? List.of() : List.of(tags.split(","));
    }

    /** Chooses as Surefire does: the Platform if it is there. */
    static Framework onClassPath() throws Throwable {
        boolean platform = ClassLoader.getSystemResource("org/junit/platform/launcher/Launcher.class") != null;
        if (platform) return new Platform();
        return ClassLoader.getSystemResource("org/testng/TestNG.class") != null ? new TestNG() : new JUnit4();
    }
}
