package compileloop.worker;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;

/** What libraries keep of earlier runs. */
final class Leaks {
    static final boolean HAS_SPRING = ClassLoader.getSystemResource("org/springframework/test/context/TestContext.class") != null;
    private static final boolean HAS_ARCHUNIT = ClassLoader.getSystemResource("com/tngtech/archunit/ArchConfiguration.class") != null;
    private static final int RUNS_PER_LOOK = 5;
    private static final long MOST_GROWTH = 48L << 20;

    private int runs;
    private long firstSeen;

    /** Call it after each run of classes that may change on disk. */
    boolean areHarmful() {
        return HAS_ARCHUNIT && !dropSoftReferences() || areTooLarge();
    }

    /** ArchUnit keeps the classes that it has read in these, and would judge the next run by them. */
    private static boolean dropSoftReferences() {
        SoftReference<Object> sample = new SoftReference<>(new Object());
        System.gc();
        System.gc(); // the first spares what was used since the one before
        return sample.refersTo(null);
    }

    private boolean areTooLarge() {
        if (++runs % RUNS_PER_LOOK != 0) return false;
        System.gc();
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        long used = memory.getHeapMemoryUsage().getUsed() + memory.getNonHeapMemoryUsage().getUsed();
        if (firstSeen == 0) firstSeen = used;
        return used > firstSeen + Math.max(MOST_GROWTH, firstSeen / 2);
    }

    /** Spring keeps its test contexts until the JVM ends, and with them their ports, databases and classes. */
    static void closeSpringContexts() {
        try {
            Class<?> delegate = Class.forName("org.springframework.test.context.cache.DefaultCacheAwareContextLoaderDelegate");
            Object cache = field(delegate, "defaultContextCache", null);
            for (Object context : List.copyOf(((Map<?, ?>) field(cache.getClass(), "contextMap", cache)).values())) {
                ((AutoCloseable) context).close();
            }
            new Ref(cache).call("reset");
        } catch (Throwable otherVersion) {
            // The growth of memory ends this JVM.
        }
    }

    private static Object field(Class<?> type, String name, Object owner) throws ReflectiveOperationException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
