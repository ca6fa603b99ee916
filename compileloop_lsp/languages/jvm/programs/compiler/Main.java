package compileloop.compiler;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Answers each line of JSON on stdin with one line on stdout, in order. `{"cancel": id}` has no answer. */
public final class Main {
    /** Long chains of calls or of `+` make javac recurse deeply. */
    private static final long STACK_BYTES = 64L << 20;

    private final Workspace workspace = new Workspace();
    private Parser anyLevel;

    public static void main(String[] arguments) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream answers = System.out;
        // Annotation processors are project code, and must not get at our channel.
        System.setOut(System.err);
        System.setIn(InputStream.nullInputStream());
        Main service = new Main();
        ExecutorService worker = Executors.newSingleThreadExecutor(job -> new Thread(null, job, "javac", STACK_BYTES));
        Map<Object, Request> open = new ConcurrentHashMap<>();
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            Request request = read(line);
            if (request.get("cancel") != null) {
                Request stale = open.get(request.get("cancel"));
                if (stale != null) stale.cancelled = true;
                continue;
            }
            open.put(request.get("id"), request);
            worker.execute(() -> {
                answers.println(service.answer(request));
                answers.flush();
                open.remove(request.get("id"));
            });
        }
        Runtime.getRuntime().halt(0); // also in the middle of a compilation: nobody waits for it
    }

    @SuppressWarnings("unchecked")
    private static Request read(String line) {
        try {
            return new Request((Map<String, Object>) Json.read(line));
        } catch (RuntimeException | OutOfMemoryError failure) {
            giveUp(failure);
            throw failure;
        }
    }

    /** Our state is in doubt, and the client starts us afresh. */
    private static void giveUp(Throwable failure) {
        System.err.println(failure);
        Runtime.getRuntime().halt(1);
    }

    /** The client counts each update as applied, so only the operation is left out of a cancelled request. */
    private StringBuilder answer(Request request) {
        Map<String, Object> answer;
        try {
            workspace.update(request);
            request.stopIfCancelled();
            answer = Json.object("result", run(request));
        } catch (Throwable failure) {
            if (failure instanceof OutOfMemoryError) giveUp(failure);
            if (!request.cancelled) failure.printStackTrace();
            answer = Json.object("error", failure.toString());
        }
        answer.put("id", request.get("id"));
        StringBuilder out = new StringBuilder();
        Json.write(answer, out);
        return out;
    }

    private Object run(Request request) throws IOException {
        String operation = request.get("operation");
        String path = request.get("path");
        List<String> paths = request.get("paths");
        return switch (operation) {
            case "check" -> paths == null ? workspace.checkAll() : workspace.checkOnly(paths, null);
            case "checkAhead" -> workspace.checkAhead(paths);
            case "syntax" -> syntaxErrors(request);
            case "bytecode" -> workspace.bytecode(paths);
            case "keep" -> workspace.toKeep();
            case "parse" -> workspace.unit(path).parseVariants(request.get("variants"));
            case "inspect" -> new Inspection(workspace.unit(path), request).facts();
            case "uses" -> Uses.of(paths.stream().map(workspace::unit).toList(), request);
            case "trees" -> workspace.trees(paths);
            case "classes" -> Library.classes(request.get("jars"), request.get("simpleNames"));
            case "library" -> Library.describe(request.get("jars"), request.get("names"));
            default -> throw new IllegalArgumentException("unknown operation " + operation);
        };
    }

    /** Of texts that belong to no source set, at the newest language level that this JDK has. */
    private List<Object> syntaxErrors(Request request) throws IOException {
        List<String> options = List.of("-proc:none", "--enable-preview", "-source", "" + Runtime.version().feature());
        if (anyLevel == null) anyLevel = new SourceSet(Json.object("options", options, "classPath", List.of(), "processorPath", List.of())).parser;
        List<Object> errors = new ArrayList<>();
        request.<Map<String, String>>get("texts").forEach((path, text) ->
                anyLevel.parse(new Source(path, text)).errors().forEach(error -> errors.add(error.json())));
        return errors;
    }
}
