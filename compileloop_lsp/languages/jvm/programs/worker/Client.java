package compileloop.worker;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;

/** Our line to CompileLoop. During a request it may say `go`, when we wait for that, or `cancel`. */
final class Client {
    private final PrintStream answers = new PrintStream(new FileOutputStream(FileDescriptor.out), false, StandardCharsets.UTF_8);
    private final BlockingQueue<String> requests = new LinkedBlockingQueue<>();
    private final Semaphore heard = new Semaphore(0);

    Client(InputStream input) {
        new Thread(() -> listen(input), "requests").start();
    }

    List<String> nextRequest() throws InterruptedException {
        String request = requests.take();
        heard.drainPermits();
        return List.of(request.split("\t", -1));
    }

    boolean hasCancelled() {
        return !requests.isEmpty();
    }

    /** On a line of its own and marked, because a test's child process may write to our channel. */
    void tell(Object... fields) {
        StringJoiner line = new StringJoiner("\t", "\ncompileloop\t", "\n");
        for (Object field : fields) line.add(field.toString().replace('\t', ' ').replace('\n', ' ').replace('\r', ' '));
        answers.writeBytes(line.toString().getBytes(StandardCharsets.UTF_8));
    }

    /** Until it has caught up, so that it knows during which test the confinement has refused something. */
    void waitForGo() {
        tell("waiting");
        if (!hasCancelled()) heard.acquireUninterruptibly();
    }

    /** Has a thread of its own, so that we end with our client even in the middle of a test. */
    private void listen(InputStream input) {
        try {
            new BufferedReader(new InputStreamReader(input, StandardCharsets.UTF_8)).lines().forEach(line -> {
                if (!line.equals("go")) requests.add(line);
                if (line.equals("go") || line.equals("cancel")) heard.release();
            });
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }
}
