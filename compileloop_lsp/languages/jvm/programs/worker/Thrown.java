package compileloop.worker;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** What a test threw. Its methods may be the project's code, and so may throw in turn. */
record Thrown(Throwable failure) {
    private static final int LONGEST_SUMMARY = 1000, MOST_CAUSES = 50;

    String summary() {
        String said = safely(failure::toString, failure.getClass().getName());
        return said.length() > LONGEST_SUMMARY ? said.substring(0, LONGEST_SUMMARY) + "..." : said;
    }

    String message() {
        return safely(failure::getMessage, "");
    }

    String trace() {
        return safely(() -> {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            return trace.toString();
        }, "");
    }

    /**
     * Where it began: in a library's `initialiser`, in a failed `check`, with an unchecked exception in the `project`'s
     * code, or `elsewhere`.
     */
    String origin(Predicate<String> isOfTheProject) {
        return safely(() -> {
            List<Throwable> causes = new ArrayList<>();
            for (Throwable cause = failure; cause != null && causes.size() < MOST_CAUSES; cause = cause.getCause()) causes.add(cause);
            boolean inInitialiser = causes.stream().flatMap(cause -> Arrays.stream(cause.getStackTrace()))
                    .anyMatch(frame -> frame.getMethodName().equals("<clinit>") && !isOfTheProject.test(frame.getClassName()));
            if (inInitialiser) return "initialiser";
            Throwable first = causes.get(causes.size() - 1);
            if (first instanceof AssertionError) return "check";
            String thrower = Arrays.stream(first.getStackTrace()).filter(frame -> frame.getModuleName() == null)
                    .map(StackTraceElement::getClassName).findFirst().orElse("");
            // Each run loads the project anew, so a cast fails on whatever a library has kept from the last one.
            boolean isPlain = first instanceof RuntimeException && !(first instanceof ClassCastException);
            return isPlain && isOfTheProject.test(thrower) ? "project" : "elsewhere";
        }, "elsewhere");
    }

    private static String safely(Supplier<String> text, String otherwise) {
        try {
            return Objects.requireNonNullElse(text.get(), otherwise);
        } catch (RuntimeException | Error broken) {
            return otherwise;
        }
    }
}
