package compileloop.maven;

import static compileloop.maven.Events.fields;
import static java.util.Arrays.asList;

import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.maven.eventspy.EventSpy;

/** Reports a build as data, and switches off the settings that let a broken build succeed. */
public final class Listener implements EventSpy {
    private final Map<Object, Integer> stepIds = new ConcurrentHashMap<>();
    private final Set<Integer> testSteps = ConcurrentHashMap.newKeySet();
    private final AtomicInteger stepCount = new AtomicInteger();
    // Modules whose tests have passed an earlier build of the same inputs.
    private final List<String> kept = asList(System.getenv().getOrDefault("COMPILELOOP_KEPT", "").split(","));
    private Path output;
    private Events events;
    private Ref container;
    private Modules modules;
    private Confinement confinement;
    private Reads reads;
    private AccessTimes accessTimes;

    @Override
    public void init(Context context) {
        String folder = System.getenv("COMPILELOOP_OUTPUT");
        // A Maven that the build starts in turn inherits our environment, but is not ours to report.
        if (folder == null || !Paths.get(folder).resolve("claimed").toFile().mkdir()) {
            return;
        }
        output = Paths.get(folder);
        events = new Events(output.resolve("events.jsonl"));
        container = new Ref(context.getData().get("plexus"));
        reads = new Reads(Paths.get(System.getenv("COMPILELOOP_MIRROR")), events);
        confinement = new Confinement(output.resolve("tool"));
        accessTimes = new AccessTimes(output);
        events.write("started", fields());
        new Watchdog(output, events).start();
    }

    @Override
    public void onEvent(Object object) {
        if (events == null) {
            return;
        }
        Ref event = new Ref(object);
        try {
            if (event.is("org.apache.maven.execution.ExecutionEvent")) {
                onExecution(event);
            } else if (event.is("org.apache.maven.execution.MavenExecutionRequest")) {
                event.call("setReactorFailureBehavior", "FAIL_AT_END");
                events.write("repository", fields("folder", event.text("LocalRepositoryPath")));
                reads.settings(event);
            } else if (event.is("org.eclipse.aether.RepositoryEvent")) {
                reads.repository(event);
            } else if (event.is("org.apache.maven.execution.MavenExecutionResult")) {
                events.write("finished", fields("failures", Failures.describe(event.list("Exceptions"))));
            }
        } catch (RuntimeException | LinkageError e) {
            // Maven would only warn and go on, and a build that we saw in part must not count.
            refuse("The Maven listener does not work with this Maven (" + e + "). Use Maven 3.8, 3.9 or 4.0.");
        }
    }

    @Override
    public void close() {}

    private void onExecution(Ref event) {
        Ref project = event.get("Project");
        switch (event.text("Type")) {
            case "SessionStarted":
                modules = new Modules(event.get("Session"), container, events);
                Path mirror = Paths.get(System.getenv("COMPILELOOP_MIRROR"));
                for (Ref each : event.list("Session", "Projects")) {
                    Outputs.empty(each, mirror).ifPresent(this::refuse);
                }
                modules.describeAll();
                if (event.get("Session", "UserProperties").call("get", "compileloop.describe").value() != null) {
                    modules.resolveTheRest();
                    Runtime.getRuntime().halt(0); // before any plugin runs
                }
                break;
            case "MojoStarted":
                stepStarted(event, project, event.get("MojoExecution"));
                break;
            case "MojoSucceeded":
            case "MojoFailed":
                stepEnded(event);
                break;
            case "ProjectSucceeded":
                events.write("succeeded", fields("module", Modules.name(project)));
                break;
            case "SessionEnded":
                modules.resolveTheRest();
                break;
            default:
                break;
        }
    }

    private void stepStarted(Ref event, Ref project, Ref execution) {
        int id = stepCount.incrementAndGet();
        stepIds.put(execution.value(), id);
        Ref configuration = execution.get("Configuration");
        String plugin = execution.text("ArtifactId");
        String goal = execution.text("Goal");
        String kind = "other";
        set(configuration, "testFailureIgnore", "false"); // other test plugins, such as ScalaTest's, have it too
        if (plugin.equals("maven-compiler-plugin") && (goal.equals("compile") || goal.equals("testCompile"))) {
            kind = goal;
            modules.aboutToCompile(project, event.get("Session"));
            set(configuration, "failOnError", "true");
            if (isForked(project, configuration) && execution.get("MojoDescriptor", "ParameterMap")
                    .call("get", "compilerArgs").value() != null) {
                // The plugin tells a forked javac's warnings from its errors by their English wording.
                child(child(configuration, "compilerArgs"), "languageArg").call("setValue", "-J-Duser.language=en");
            }
        } else if (plugin.equals("maven-surefire-plugin") || plugin.equals("maven-failsafe-plugin")) {
            if (kept.contains(Modules.name(project))) {
                set(configuration, "skipTests", "true");
                set(configuration, "skip", "true");
            } else if (goal.equals("test") || goal.equals("integration-test")) {
                kind = "test";
                // A folder of its own is empty by construction, and one execution cannot overwrite another's.
                set(configuration, "reportsDirectory", output.resolve("reports-" + id).toString());
                set(configuration, "disableXmlReport", "false");
                set(configuration, "trimStackTrace", "false");
                Ref reporter = configuration.call("getChild", "statelessTestsetReporter");
                set(reporter, "disable", "false");
                set(reporter, "usePhrasedTestCaseClassName", "false");
                set(reporter, "usePhrasedTestCaseMethodName", "false");
                modules.describeResolved(project);
                testSteps.add(id);
                confinement.testsStart(event);
                accessTimes.testsStart(project);
            }
        }
        events.write("step", fields(
                "id", id, "module", Modules.name(project), "kind", kind, "plugin", plugin, "goal", goal));
        mark("+" + id);
    }

    private void stepEnded(Ref event) {
        Integer id = stepIds.remove(event.get("MojoExecution").value());
        if (id != null) {
            Ref project = event.get("Project");
            Ref execution = event.get("MojoExecution");
            Map<String, Object> facts = fields("id", id, "inputs", Outputs.compilerInputs(project, execution));
            if (testSteps.remove(id)) {
                confinement.testsEnd(event);
                facts.putAll(fields("opened", accessTimes.testsEnd(project)));
            }
            mark("-" + id);
            Ref exception = event.get("Exception");
            if (exception.value() != null) {
                facts.put("failure", Failures.describe(exception));
                facts.put("reports", StyleReports.of(project, execution));
            }
            events.write("stepEnded", facts);
        }
    }

    /** Tells which console lines belong to which step. */
    private static void mark(String text) {
        System.out.println("[compileloop " + text + "]");
    }

    private static boolean isForked(Ref project, Ref configuration) {
        String property = System.getProperty("maven.compiler.fork",
                project.get("Properties").call("getProperty", "maven.compiler.fork").text());
        String own = configuration.call("getChild", "fork").text("Value");
        return "true".equals(own != null && own.startsWith("${") ? property : own);
    }

    private static Ref child(Ref parent, String name) {
        if (parent.call("getChild", name).value() == null) {
            parent.call("addChild", Ref.create("org.codehaus.plexus.util.xml.Xpp3Dom", name));
        }
        return parent.call("getChild", name);
    }

    private static void set(Ref configuration, String name, String value) {
        configuration.call("getChild", name).call("setValue", value);
    }

    private void refuse(String reason) {
        events.write("refused", fields("reason", reason));
        Runtime.getRuntime().halt(1);
    }
}
