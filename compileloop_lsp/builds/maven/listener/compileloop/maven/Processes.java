package compileloop.maven;

import static java.util.stream.Collectors.toList;

import java.lang.management.ManagementFactory;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** ProcessHandle, by reflection. On Java 8, which has none, no other process is seen. */
final class Processes {
    private static final String HANDLE = "java.lang.ProcessHandle";
    private static final boolean ARE_SEEN = !System.getProperty("java.specification.version").startsWith("1.");

    private Processes() {}

    static String ownId() {
        return ARE_SEEN ? id(call(null, "current")) : ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    }

    /** Tells whether the process lives. One that cannot be seen is taken to. */
    static BooleanSupplier watch(String id) {
        Optional<?> process = ARE_SEEN && id != null ? byId(Long.parseLong(id)) : Optional.empty();
        return () -> !process.isPresent() || (Boolean) call(process.get(), "isAlive");
    }

    static List<Object> descendants() {
        return ARE_SEEN ? ((Stream<?>) call(call(null, "current"), "descendants")).collect(toList()) : Collections.emptyList();
    }

    static String id(Object process) {
        return call(process, "pid").toString();
    }

    static String command(Object process) {
        return ((Optional<?>) callOn(HANDLE + "$Info", call(process, "info"), "command")).map(Object::toString).orElse("");
    }

    static void kill(Object process) {
        call(process, "destroyForcibly");
    }

    private static Optional<?> byId(long id) {
        try {
            return (Optional<?>) Ref.type(HANDLE).getMethod("of", long.class).invoke(null, id);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Object call(Object process, String name) {
        return callOn(HANDLE, process, name);
    }

    private static Object callOn(String type, Object target, String name) {
        try {
            return Ref.type(type).getMethod(name).invoke(target);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
