package compileloop.maven;

import static java.util.Arrays.asList;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;

/** Tells the confinement when tests run: only Maven itself may download, and write to the local repository. */
final class Confinement {
    private final Path toolFile;
    private int running;
    private int unforked;

    Confinement(Path toolFile) {
        this.toolFile = toolFile;
    }

    synchronized void testsStart(Ref event) {
        running++;
        unforked += isForked(event) ? 0 : 1;
        tell();
        String temporary = System.getenv("COMPILELOOP_TEMP");
        if (temporary != null && isForked(event)) {
            // First, so that the project's own choice wins.
            String option = "\"-Djava.io.tmpdir=" + temporary + "\" ";
            parameter(event, "argLine").call("setValue", option + Objects.toString(setting(event, "argLine"), ""));
        }
    }

    synchronized void testsEnd(Ref event) {
        running--;
        unforked -= isForked(event) ? 0 : 1;
        tell();
    }

    private void tell() {
        String tool = running == 0 ? "*" : unforked > 0 ? "" : Processes.ownId();
        try {
            Path unfinished = Java8.writeString(toolFile.resolveSibling("tool.new"), tool);
            Files.move(unfinished, toolFile, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isForked(Ref event) {
        return !"0".equals(setting(event, "forkCount")) && !"never".equals(setting(event, "forkMode"));
    }

    /** As Maven reads it: a value that only names a property is null if there is none, and not that name. */
    private static String setting(Ref event, String name) {
        String value = parameter(event, name).text("Value");
        Set<String> seen = new HashSet<>();
        while (value != null && value.matches("\\$\\{[^}]+}") && seen.add(value)) {
            value = property(event, value.substring(2, value.length() - 1));
        }
        return value;
    }

    private static String property(Ref event, String name) {
        return asList(event.get("Session", "UserProperties"), event.get("Session", "SystemProperties"),
                        event.get("Project", "Properties")).stream()
                .map(properties -> properties.call("getProperty", name).text())
                .filter(Objects::nonNull).findFirst().orElse(null);
    }

    private static Ref parameter(Ref event, String name) {
        return event.get("MojoExecution", "Configuration").call("getChild", name);
    }
}
