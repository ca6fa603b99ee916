package compileloop.maven;

import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;

/** The XML report of a style check that has failed. Its console may say no more than how many findings it has. */
final class StyleReports {
    private static final long LARGEST = 32 << 20;

    private StyleReports() {}

    static List<String> of(Ref project, Ref execution) {
        String name = nameOfReport(execution);
        try {
            for (String folder : asList(project.text("Build", "Directory"), project.text("Basedir"))) {
                Path file = name == null ? null : Paths.get(folder).resolve(name);
                if (file != null && Files.isRegularFile(file) && Files.size(file) < LARGEST) {
                    return asList(Java8.readString(file));
                }
            }
        } catch (IOException | InvalidPathException e) {
            // The failure is then shown on the pom.
        }
        return emptyList();
    }

    private static String nameOfReport(Ref execution) {
        switch (execution.text("ArtifactId") + ":" + execution.text("Goal")) {
            case "maven-checkstyle-plugin:check":
                return setting(execution, "outputFile", "checkstyle-result.xml");
            case "maven-pmd-plugin:check":
            case "maven-pmd-plugin:aggregate-pmd-check":
                return setting(execution, "targetDirectory", ".") + "/pmd.xml";
            default:
                return null;
        }
    }

    private static String setting(Ref execution, String name, String usual) {
        String value = execution.get("Configuration").call("getChild", name).text("Value");
        return value == null || value.contains("${") ? usual : value;
    }
}
