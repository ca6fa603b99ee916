package compileloop.worker;

import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.junit.runner.Description;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** JUnit 4, and through it JUnit 3. Nothing loads this class unless JUnit 4 is there. */
final class JUnit4 implements Framework {
    private final Ref requests = Ref.type("org.junit.runner.Request");

    JUnit4() throws ClassNotFoundException {}

    @Override
    public void discover(List<Class<?>> classes, Consumer<Test> found) throws Throwable {
        for (Class<?> root : classes) {
            if (Modifier.isAbstract(root.getModifiers()) || !hasTests(root)) continue;
            Description all = (Description) requests.call("aClass", root).call("getRunner").call("getDescription").value();
            for (Description test : testsOfTheBuild(all)) {
                if (!nameOf(test).isEmpty()) found.accept(new Test(root.getName(), test.getClassName(), methodOf(test)));
            }
        }
    }

    @Override
    public void run(List<Test> tests, Listener listener) throws Throwable {
        Filter filter = new Filter() {
            @Override
            public boolean shouldRun(Description node) {
                return testsOfTheBuild(node).stream().anyMatch(found -> tests.stream().anyMatch(test ->
                        test.covers(found.getClassName(), nameOf(found).isEmpty() ? test.method() : methodOf(found))));
            }

            @Override
            public String describe() {
                return "the affected tests";
            }
        };
        for (String root : tests.stream().map(Test::root).distinct().toList()) {
            Ref core = Ref.type("org.junit.runner.JUnitCore").create();
            core.call("addListener", new Events(listener));
            core.call("run", requests.call("aClass", Framework.load(root)).call("filterWith", filter).value());
        }
    }

    /** As the build tools decide it. JUnit itself would call any other class a broken test. */
    private static boolean hasTests(Class<?> type) throws ClassNotFoundException {
        if (type == null) return false;
        if (isMarked(type, "org.junit.runner.RunWith") || Class.forName("junit.framework.Test").isAssignableFrom(type)) return true;
        for (Method method : type.getDeclaredMethods()) {
            if (isMarked(method, "org.junit.Test") || method.getName().equals("suite") && Modifier.isStatic(method.getModifiers())) return true;
        }
        return hasTests(type.getSuperclass());
    }

    private static boolean isMarked(AnnotatedElement element, String annotation) {
        return Arrays.stream(element.getAnnotations()).anyMatch(mark -> mark.annotationType().getName().equals(annotation));
    }

    private static List<Description> testsOfTheBuild(Description node) {
        if (!node.isTest()) return node.getChildren().stream().flatMap(child -> testsOfTheBuild(child).stream()).toList();
        List<String> wanted = Framework.tags("include"), unwanted = Framework.tags("exclude");
        if (wanted.isEmpty() && unwanted.isEmpty()) return List.of(node);
        List<String> own = categoriesOf(node);
        boolean isRun = own.stream().noneMatch(unwanted::contains) && (wanted.isEmpty() || own.stream().anyMatch(wanted::contains));
        return isRun ? List.of(node) : List.of();
    }

    /** With the categories that they extend. */
    private static List<String> categoriesOf(Description test) {
        List<Annotation> marks = new ArrayList<>(test.getAnnotations());
        List<Class<?>> categories = new ArrayList<>();
        try {
            marks.addAll(List.of(Framework.load(test.getClassName()).getAnnotations()));
            for (Annotation mark : marks) {
                if (!mark.annotationType().getName().equals("org.junit.experimental.categories.Category")) continue;
                categories.addAll(List.of((Class<?>[]) mark.annotationType().getMethod("value").invoke(mark)));
            }
        } catch (ReflectiveOperationException noClass) {
            // A runner may call its tests what it likes.
        }
        for (int i = 0; i < categories.size(); i++) {
            categories.addAll(List.of(categories.get(i).getInterfaces()));
            if (categories.get(i).getSuperclass() != null) categories.add(categories.get(i).getSuperclass());
        }
        return categories.stream().map(Class::getName).toList();
    }

    private static String nameOf(Description test) {
        return test.getMethodName() == null ? "" : test.getMethodName();
    }

    private static String methodOf(Description test) {
        return Framework.methodOf(nameOf(test));
    }

    private static final class Events extends RunListener {
        private final Listener listener;
        private Description judged;

        Events(Listener listener) {
            this.listener = listener;
        }

        @Override
        public void testStarted(Description test) {
            judged = null;
            listener.began(test.getClassName(), methodOf(test));
        }

        @Override
        public void testFailure(Failure failure) {
            end(failure.getDescription(), "failed", failure.getException());
        }

        @Override
        public void testAssumptionFailure(Failure failure) {
            end(failure.getDescription(), "skipped", null);
        }

        @Override
        public void testIgnored(Description test) {
            end(test, "skipped", null);
        }

        @Override
        public void testFinished(Description test) {
            end(test, "passed", null);
        }

        private void end(Description test, String status, Throwable failure) {
            boolean filterLeftNothing = test.getClassName().equals(Filter.class.getName());
            if (filterLeftNothing || test.equals(judged)) return;
            judged = test;
            listener.ended(test.getClassName(), methodOf(test), nameOf(test), "", status, failure);
        }
    }
}
