package compileloop.maven;

import static compileloop.maven.Events.fields;
import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Maven's exceptions as data. */
final class Failures {
    private Failures() {}

    static List<Map<String, Object>> describe(List<Ref> exceptions) {
        return exceptions.stream().map(Failures::describe).collect(toList());
    }

    static Map<String, Object> describe(Ref exception) {
        Map<String, Object> failure = fields();
        String message = "";
        List<String> causes = new ArrayList<>();
        List<Object> pomProblems = new ArrayList<>();
        for (Ref cause = exception; cause.value() != null && causes.size() < 50; cause = cause.get("Cause")) {
            causes.add(cause.value().getClass().getSimpleName());
            String own = cause.text("Message");
            if (own != null && !message.contains(own)) {
                message += message.isEmpty() ? own : ": " + own;
            }
            if (cause.is("org.apache.maven.lifecycle.LifecycleExecutionException")
                    && cause.get("Project").value() != null) {
                failure.putIfAbsent("module", Modules.name(cause.get("Project")));
            } else if (cause.is("org.apache.maven.plugin.AbstractMojoExecutionException")
                    && cause.text("LongMessage") != null) {
                failure.putIfAbsent("detail", cause.text("LongMessage"));
            } else if (cause.is("org.apache.maven.project.ProjectBuildingException")) {
                cause.list("Results").forEach(result -> addPomProblems(result, pomProblems));
            }
        }
        failure.putAll(fields("message", message, "causes", causes, "pomProblems", pomProblems));
        return failure;
    }

    private static void addPomProblems(Ref result, List<Object> problems) {
        for (Ref problem : result.list("Problems")) {
            if (!problem.text("Severity").equals("WARNING")) {
                String source = problem.text("Source");
                Object cause = problem.get("Exception").value();
                problems.add(fields(
                        "file", source == null || source.isEmpty() ? result.text("PomFile") : source,
                        "line", problem.get("LineNumber").value(),
                        "message", problem.text("Message"),
                        "cause", cause == null ? null : cause.getClass().getSimpleName()));
            }
        }
    }
}
