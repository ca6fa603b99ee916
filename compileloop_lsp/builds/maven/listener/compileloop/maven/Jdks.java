package compileloop.maven;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Which JDK compiles a module, chosen in the compiler plugin's order. */
final class Jdks {
    private final Ref session;
    private final Ref container;
    private final Map<String, Ref> chosenByPlugin = new ConcurrentHashMap<>();

    Jdks(Ref session, Ref container) {
        this.session = session;
        this.container = container;
    }

    void remember(String module, Ref ownSession) {
        try {
            chosenByPlugin.put(module, manager().call("getToolchainFromBuildContext", "jdk", ownSession));
        } catch (IllegalStateException e) {
            // No verdict rests on it: a warm compiler on another JDK disagrees with the build, and says so.
        }
    }

    /** Its home, or nothing if it is the one that CompileLoop found by itself. */
    String of(String module, Ref compiler) {
        try {
            File home = home(module, compiler).getCanonicalFile();
            File found = new File(System.getenv().getOrDefault("COMPILELOOP_JDK", "")).getCanonicalFile();
            return home.equals(found) ? "" : home.getPath();
        } catch (IOException | IllegalStateException e) {
            return "";
        }
    }

    private File home(String module, Ref compiler) throws IOException {
        String javac = "true".equals(compiler.call("getChild", "fork").text("Value"))
                ? compiler.call("getChild", "executable").text("Value") : null;
        if (javac == null) {
            javac = toolchain(module, compiler).call("findTool", "javac").text();
        }
        return javac == null || !new File(javac).isAbsolute()
                ? new File(System.getProperty("java.home"))
                : new File(new File(javac).getCanonicalFile(), "../..");
    }

    private Ref toolchain(String module, Ref compiler) {
        Map<String, String> wanted = new HashMap<>();
        compiler.call("getChild", "jdkToolchain").list("Children")
                .forEach(each -> wanted.put(each.text("Name"), each.text("Value")));
        Ref offered = wanted.isEmpty() ? new Ref(null) : manager().call("getToolchains", session, "jdk", wanted);
        List<Ref> found = offered.list();
        return found.isEmpty() ? chosenByPlugin.getOrDefault(module, new Ref(null)) : found.get(0);
    }

    private Ref manager() {
        return container.call("lookup", Ref.type("org.apache.maven.toolchain.ToolchainManager"));
    }
}
