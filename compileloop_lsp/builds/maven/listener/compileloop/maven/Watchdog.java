package compileloop.maven;

import static compileloop.maven.Events.fields;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.function.BooleanSupplier;

/** Ends the build if CompileLoop dies, and says on request where the tests are stuck. */
final class Watchdog extends Thread {
    private final Path output;
    private final Events events;

    Watchdog(Path output, Events events) {
        super("compileloop-watchdog");
        this.output = output;
        this.events = events;
        setDaemon(true);
    }

    @Override
    public void run() {
        BooleanSupplier ownerLives = Processes.watch(System.getenv("COMPILELOOP_OWNER"));
        try {
            while (ownerLives.getAsBoolean()) {
                if (Files.deleteIfExists(output.resolve("dump-stacks"))) {
                    events.write("stacks", fields("text", stacks()));
                }
                Thread.sleep(200);
            }
        } catch (InterruptedException | IOException e) {
            return;
        }
        Processes.descendants().forEach(Processes::kill);
        Runtime.getRuntime().halt(1);
    }

    private static String stacks() throws IOException {
        String jstack = Paths.get(System.getProperty("java.home"), "bin", "jstack").toString();
        StringBuilder text = new StringBuilder();
        for (Object fork : Processes.descendants()) {
            // jstack sends SIGQUIT, which would kill anything but a JVM.
            if (Processes.command(fork).matches(".*[/\\\\]java(\\.exe)?")) {
                Process dump = new ProcessBuilder(jstack, Processes.id(fork)).start();
                new BufferedReader(new InputStreamReader(dump.getInputStream(), StandardCharsets.UTF_8))
                        .lines().forEach(line -> text.append(line).append('\n'));
            }
        }
        return text.toString();
    }
}
