package compileloop.maven;

import static compileloop.maven.Events.fields;
import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;
import static java.util.stream.Collectors.toList;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Reports each module's roots, class paths and plugin settings. A later report replaces an earlier one. */
final class Modules {
    private static final String COMPILER = "org.apache.maven.plugins:maven-compiler-plugin";
    private static final String SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin";
    private static final String PROPERTIES = "maven\\.compiler\\..*|.*[eE]ncoding|argLine|groups|excludedGroups"
            + "|test|dependenciesToScan|surefire\\.(suiteXmlFiles|includes|includesFile)";

    private final Ref session;
    private final Ref container;
    private final Events events;
    private final Jdks jdks;
    private final List<String> names;
    private final Set<String> resolved = ConcurrentHashMap.newKeySet();
    private final Set<String> unresolved = ConcurrentHashMap.newKeySet();

    Modules(Ref session, Ref container, Events events) {
        this.session = session;
        this.container = container;
        this.events = events;
        jdks = new Jdks(session, container);
        names = session.list("AllProjects").stream().map(Modules::name).collect(toList());
    }

    static String name(Ref artifact) {
        return artifact.text("GroupId") + ":" + artifact.text("ArtifactId");
    }

    void describeAll() {
        session.list("AllProjects").forEach(project -> describe(project, emptyList(), false));
        // A BOM manages thousands of versions, and most modules inherit the same.
        Map<Map<String, String>, List<String>> users = new HashMap<>();
        for (Ref project : session.list("AllProjects")) {
            Map<String, String> versions = new HashMap<>();
            for (Ref managed : project.list("DependencyManagement", "Dependencies")) {
                if (managed.text("Version") != null && managed.text("ManagementKey").endsWith(":jar")) {
                    versions.put(name(managed), managed.text("Version"));
                }
            }
            users.computeIfAbsent(versions, key -> new ArrayList<>()).add(name(project));
        }
        users.forEach((versions, modules) -> events.write("managed", fields("modules", modules, "versions", versions)));
    }

    /** Only now is the module the session's current one, and has the toolchains plugin made its choice. */
    void aboutToCompile(Ref project, Ref ownSession) {
        jdks.remember(name(project), ownSession);
    }

    /** For a module whose tests are about to run: Maven has resolved all that it needs. */
    void describeResolved(Ref project) {
        resolved.add(name(project));
        List<Object> jars = new ArrayList<>();
        for (Ref artifact : project.list("Artifacts")) {
            if (Boolean.TRUE.equals(artifact.get("ArtifactHandler").call("isAddedToClasspath").value())) {
                addJar(jars, artifact, artifact.text("Scope"));
            }
        }
        describe(project, jars, true);
    }

    /** A compile error stops Maven before it resolves the class paths that a repair needs. */
    void resolveTheRest() {
        boolean online = Failures.describe(session.list("Result", "Exceptions")).stream()
                .noneMatch(failure -> failure.get("causes").toString().contains("Resolution"));
        for (Ref project : session.list("Projects")) {
            if (online && !resolved.contains(name(project)) && !project.text("Packaging").equals("pom")) {
                describe(project, resolve(project), true);
            }
        }
    }

    private List<Object> resolve(Ref project) {
        Ref request = Ref.create("org.apache.maven.project.DefaultDependencyResolutionRequest",
                project, session.get("RepositorySession"));
        request.call("setResolutionFilter", notOneOfTheModules());
        List<Object> jars = new ArrayList<>();
        try {
            Ref result = component("org.apache.maven.project.ProjectDependenciesResolver").call("resolve", request);
            for (Ref dependency : result.list("ResolvedDependencies")) {
                if (dependency.text("Artifact", "Extension").equals("jar")) {
                    addJar(jars, dependency.get("Artifact"), dependency.text("Scope"));
                }
            }
        } catch (IllegalStateException e) {
            unresolved.add(name(project)); // the build reports it once it gets this far
        }
        return jars;
    }

    private Object notOneOfTheModules() {
        Class<?> filter = Ref.type("org.eclipse.aether.graph.DependencyFilter");
        return Proxy.newProxyInstance(filter.getClassLoader(), new Class<?>[] {filter}, (self, method, given) ->
                method.getName().equals("accept")
                        ? !names.contains(name(new Ref(given[0]).get("Artifact")))
                        : method.invoke(this, given));
    }

    private void addJar(List<Object> jars, Ref artifact, String scope) {
        if (!names.contains(name(artifact)) && artifact.text("File") != null) {
            jars.add(fields("group", artifact.text("GroupId"), "artifact", artifact.text("ArtifactId"),
                    "version", artifact.text("BaseVersion"), "scope", Objects.toString(scope, "compile"),
                    "jar", artifact.text("File")));
        }
    }

    private void describe(Ref project, List<Object> jars, boolean withProcessors) {
        if (project.text("Basedir") == null) {
            return;
        }
        Map<Object, Object> properties = new HashMap<>((Map<?, ?>) project.get("Properties").value());
        properties.putAll((Map<?, ?>) session.get("UserProperties").value());
        properties.keySet().removeIf(key -> !key.toString().matches(PROPERTIES));
        events.write("module", fields(
                "name", name(project),
                "version", project.text("Version"),
                "pom", project.text("File"),
                "folder", project.text("Basedir"),
                "buildFolder", project.text("Build", "Directory"),
                "testOutput", project.text("Build", "TestOutputDirectory"),
                "selected", session.list("Projects").contains(project),
                "needs", needs(project),
                "neededByMain", project.list("Dependencies").stream()
                        .filter(dependency -> !"test".equals(dependency.text("Scope"))).map(Modules::name).collect(toList()),
                "testJars", project.list("Dependencies").stream()
                        .filter(dependency -> "test-jar".equals(dependency.text("Type")) || dependency.text("Classifier") != null)
                        .map(Modules::name).collect(toList()),
                "relocations", relocations(project),
                "main", sourceSet(project, "CompileSourceRoots", "Resources", mainCompilation(project), withProcessors),
                "test", sourceSet(
                        project, "TestCompileSourceRoots", "TestResources", "default-testCompile", withProcessors),
                "jars", jars,
                "jdk", jdks.of(name(project), configuration(project, COMPILER, mainCompilation(project))),
                "mainOutput", project.text("Build", "OutputDirectory"),
                "resolved", project.text("Packaging").equals("pom")
                        || withProcessors && !unresolved.contains(name(project)),
                "executions", project.list("BuildPlugins").stream()
                        .flatMap(plugin -> plugin.list("Executions").stream().map(each -> asList(
                                plugin.text("ArtifactId"), each.text("Id"), Objects.toString(each.text("Phase"), ""))))
                        .collect(toList()),
                "plugins", project.list("BuildPlugins").stream().map(Modules::name).collect(toList()),
                "properties", properties,
                "surefire", settings(configuration(project, SUREFIRE, "default-test"))));
    }

    private Set<String> needs(Ref project) {
        Set<String> needs = new LinkedHashSet<>();
        project.list("Dependencies").forEach(dependency -> needs.add(name(dependency)));
        project.list("Artifacts").forEach(artifact -> needs.add(name(artifact))); // also by way of a library
        project.list("BuildPlugins").forEach(plugin -> needs.add(name(plugin)));
        needs.retainAll(names);
        return needs;
    }

    /** The packages that Shade or Jar Jar rename in the module's jar, with their new names. */
    private static Map<String, String> relocations(Ref project) {
        Map<String, String> found = new HashMap<>();
        for (Ref plugin : project.list("BuildPlugins")) {
            if (!plugin.text("ArtifactId").matches(".*(shade|jarjar).*")) {
                continue;
            }
            for (Ref execution : plugin.list("Executions")) {
                for (Ref group : execution.list("Configuration", "Children")) {
                    for (Ref rule : group.list("Children")) {
                        String from = child(rule, "pattern");
                        String to = child(rule, group.text("Name").equals("rules") ? "result" : "shadedPattern");
                        if (from != null) {
                            found.put(from.replaceAll("[*].*", ""), to == null ? "hidden." + from : to.replaceAll("@.*", ""));
                        }
                    }
                }
            }
        }
        found.values().removeIf(String::isEmpty);
        return found;
    }

    private Map<String, Object> sourceSet(
            Ref project, String roots, String resources, String execution, boolean withProcessors) {
        Ref compiler = configuration(project, COMPILER, execution);
        return fields(
                "roots", project.get(roots).value(),
                "resources", project.list(resources).stream().map(resource -> resource.text("Directory")).collect(toList()),
                "compiler", settings(compiler),
                "others", executions(project, resources.equals("Resources") ? "compile" : "testCompile")
                        .filter(id -> !id.equals(execution))
                        .map(id -> settings(configuration(project, COMPILER, id))).collect(toList()),
                "processors", withProcessors ? processors(project, compiler) : emptyList());
    }

    private List<String> processors(Ref project, Ref compiler) {
        List<String> jars = new ArrayList<>();
        for (Ref path : compiler.call("getChild", "annotationProcessorPaths").list("Children")) {
            String name = child(path, "groupId") + ":" + child(path, "artifactId");
            String version = child(path, "version") != null ? child(path, "version")
                    : project.get("ManagedVersionMap").call("get", name + ":jar").text("Version");
            if (version == null || names.contains(name)) {
                unresolved.add(name(project));
                continue;
            }
            try {
                Ref artifact = Ref.create("org.eclipse.aether.artifact.DefaultArtifact", name + ":" + version);
                Ref wanted = Ref.create("org.eclipse.aether.collection.CollectRequest",
                        Ref.create("org.eclipse.aether.graph.Dependency", artifact, "runtime"),
                        project.get("RemoteProjectRepositories"));
                Ref request = Ref.create("org.eclipse.aether.resolution.DependencyRequest");
                component("org.eclipse.aether.RepositorySystem")
                        .call("resolveDependencies", session.get("RepositorySession"),
                                request.call("setCollectRequest", wanted))
                        .list("ArtifactResults")
                        .forEach(result -> jars.add(result.text("Artifact", "File")));
            } catch (IllegalStateException e) {
                unresolved.add(name(project)); // the compiler plugin reports it
            }
        }
        return jars;
    }

    private Ref component(String role) {
        return container.call("lookup", Ref.type(role));
    }

    private static String child(Ref element, String name) {
        return element.call("getChild", name).text("Value");
    }

    /** A build for an old Java gives `module-info.java` an execution of its own, and that may be the default one. */
    private static String mainCompilation(Ref project) {
        String usual = "default-compile";
        List<Ref> includes = configuration(project, COMPILER, usual).call("getChild", "includes").list("Children");
        if (includes.isEmpty() || !includes.stream().allMatch(each -> String.valueOf(each.text("Value")).endsWith("module-info.java"))) return usual;
        return executions(project, "compile").filter(id -> !id.equals(usual)).findFirst().orElse(usual);
    }

    /** The ids under which the compiler plugin runs this goal. */
    private static Stream<String> executions(Ref project, String goal) {
        return project.call("getPlugin", COMPILER).list("Executions").stream()
                .filter(each -> each.list("Goals").contains(new Ref(goal)) && !"none".equals(each.text("Phase")))
                .map(each -> each.text("Id"));
    }

    private static Ref configuration(Ref project, String pluginKey, String execution) {
        Ref plugin = project.call("getPlugin", pluginKey);
        Ref own = plugin.get("ExecutionsAsMap").call("get", execution).get("Configuration");
        return own.value() != null ? own : plugin.get("Configuration");
    }

    private static Map<String, Object> settings(Ref element) {
        return fields("name", element.text("Name"), "value", element.text("Value"),
                "children", element.list("Children").stream().map(Modules::settings).collect(toList()));
    }
}
