package compileloop.worker;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Enumeration;

/** Stands in for the static methods of `ClassLoader`: in a build, the system's loader has the project's files. */
public final class SystemLoader {
    static volatile ClassLoader current = ClassLoader.getSystemClassLoader();

    private SystemLoader() {}

    public static ClassLoader getSystemClassLoader() {
        return current;
    }

    public static URL getSystemResource(String name) {
        return current.getResource(name);
    }

    public static InputStream getSystemResourceAsStream(String name) {
        return current.getResourceAsStream(name);
    }

    public static Enumeration<URL> getSystemResources(String name) throws IOException {
        return current.getResources(name);
    }
}
