package compileloop.worker;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.CodeSigner;
import java.security.CodeSource;
import java.util.function.Function;

/** The project's classes and resources for one run, so that no static state outlives it. They hide those of jars. */
final class ProjectLoader extends URLClassLoader {
    private final Function<String, byte[]> classes;

    ProjectLoader(URL[] resourceRoots, Function<String, byte[]> classes) {
        super(resourceRoots, ClassLoader.getSystemClassLoader());
        this.classes = classes;
    }

    boolean isOwn(String name) {
        return classes.apply(name) != null;
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        byte[] bytes = classes.apply(name);
        if (bytes == null) return getParent().loadClass(name);
        return defineClass(name, bytes, 0, bytes.length, new CodeSource(getURLs()[0], (CodeSigner[]) null));
    }

    @Override
    public URL getResource(String name) {
        URL own = findResource(name);
        return own != null ? own : super.getResource(name);
    }

    @Override
    public InputStream getResourceAsStream(String name) {
        byte[] bytes = name.endsWith(".class") ? classes.apply(name.replaceAll("\\.class$", "").replace('/', '.')) : null;
        return bytes != null ? new ByteArrayInputStream(bytes) : super.getResourceAsStream(name);
    }
}
