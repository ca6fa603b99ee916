package compileloop.maven;

import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Only Maven knows a module's custom output folders, which were copied along with its sources. */
final class Outputs {
    private Outputs() {}

    /** Removes what an earlier build left. Returns the reason if this module must not be built. */
    static Optional<String> empty(Ref project, Path mirror) {
        if (project.text("Basedir") == null) {
            return Optional.empty();
        }
        Path base = path(project.text("Basedir"));
        Path build = path(project.text("Build", "Directory"));
        Path classes = path(project.text("Build", "OutputDirectory"));
        Path testClasses = path(project.text("Build", "TestOutputDirectory"));
        for (Path folder : asList(base, build, classes, testClasses)) {
            if (!folder.startsWith(mirror)) {
                return Optional.of("Module " + Modules.name(project) + " builds in " + folder
                        + ", outside the private copy. Make that folder relative to the project, "
                        + "or choose a profile that does.");
            }
        }
        Path sources = path(project.text("Build", "SourceDirectory"));
        if (!base.startsWith(build) && !sources.startsWith(build)) {
            // A folder such as build/ may also hold scripts and settings that the build reads.
            delete(build.resolve("maven-status"), file -> true);
            delete(build.resolve("generated-sources"), file -> true);
            delete(build.resolve("generated-test-sources"), file -> true);
        }
        for (Path folder : asList(classes, testClasses)) {
            boolean onlyOutput = folder.startsWith(build) && !base.startsWith(build);
            delete(folder, file -> onlyOutput || file.toString().endsWith(".class"));
        }
        return Optional.empty();
    }

    /** The sources that a step gave to its compiler, if it has listed them. */
    static List<String> compilerInputs(Ref project, Ref execution) {
        try {
            Path list = Paths.get(project.text("Build", "Directory"), "maven-status", execution.text("ArtifactId"),
                    execution.text("Goal"), execution.text("ExecutionId"), "inputFiles.lst");
            return Files.readAllLines(list, Charset.defaultCharset());
        } catch (IOException | InvalidPathException e) {
            return emptyList();
        }
    }

    private static Path path(String text) {
        return Paths.get(text).toAbsolutePath().normalize();
    }

    private static void delete(Path folder, Predicate<Path> wanted) {
        if (!Files.isDirectory(folder)) {
            return;
        }
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.filter(wanted).sorted(Comparator.reverseOrder()).collect(toList())) {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
