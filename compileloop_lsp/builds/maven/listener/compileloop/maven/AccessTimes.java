package compileloop.maven;

import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Finds the files and folders that tests read: their access times are set back before, and have moved on after. */
final class AccessTimes {
    private static final FileTime LONG_AGO = FileTime.from(Instant.parse("1990-01-01T00:00:00Z"));

    private final List<String> watched = new ArrayList<>();
    private boolean areKept;
    private int running;

    AccessTimes(Path output) {
        try {
            watched.addAll(asList(Java8.readString(output.resolve("watched")).split("\0")));
            Path probe = Java8.writeString(output.resolve("probe"), "probe");
            Files.setAttribute(probe, "lastAccessTime", LONG_AGO);
            Java8.readString(probe);
            areKept = wasRead(probe.toString());
        } catch (IOException e) {
            areKept = false;
        }
    }

    synchronized void testsStart(Ref project) {
        try {
            // In a parallel build, what the running tests have read so far must stay visible.
            for (String file : areKept ? read(running == 0 ? watched : emptyList(), project) : Collections.<String>emptyList()) {
                Files.setAttribute(Paths.get(file), "lastAccessTime", LONG_AGO);
            }
        } catch (IOException | UncheckedIOException e) {
            areKept = false;
        }
        running++;
    }

    /** What was read meanwhile, or null if this disk does not tell. */
    synchronized List<String> testsEnd(Ref project) {
        running--;
        try {
            return areKept ? read(watched, project) : null;
        } catch (IOException | UncheckedIOException e) {
            return null;
        }
    }

    /** Those of `files`, and of the copies of the project's test resources, that have been read. */
    private static List<String> read(List<String> files, Ref project) throws IOException {
        Path folder = Paths.get(project.text("Build", "TestOutputDirectory"));
        try (Stream<Path> outputs = Files.isDirectory(folder) ? Files.walk(folder) : Stream.empty()) {
            Stream<String> copies = outputs.map(Path::toString)
                    .filter(file -> !file.endsWith(".class") && !Files.isDirectory(Paths.get(file)));
            return Stream.concat(files.stream(), copies).filter(AccessTimes::wasRead).collect(toList());
        }
    }

    private static boolean wasRead(String file) {
        try {
            // A link may lead out of the copy.
            BasicFileAttributes about =
                    Files.readAttributes(Paths.get(file), BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            return (about.isRegularFile() || about.isDirectory()) && about.lastAccessTime().compareTo(LONG_AGO) > 0;
        } catch (IOException | InvalidPathException e) {
            return false; // it is gone, or no test could name it either
        }
    }
}
