package compileloop.maven;

import static compileloop.maven.Events.fields;
import static java.util.Arrays.asList;

import java.io.File;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Reports the files that Maven reads outside the private copy, each as it was when Maven came to it. */
final class Reads {
    private final Set<Object> seen = ConcurrentHashMap.newKeySet();
    private final Path mirror;
    private final Events events;

    Reads(Path mirror, Events events) {
        this.mirror = mirror;
        this.events = events;
    }

    void settings(Ref request) {
        for (String name : asList("UserSettings", "GlobalSettings", "UserToolchains", "GlobalToolchains")) {
            add(request.get(name + "File"));
        }
    }

    /** Jars, poms and plugins, and the lists of versions behind a range or a snapshot. */
    void repository(Ref event) {
        if (event.text("Type").endsWith("_RESOLVED")) {
            add(event.get("File"));
        }
    }

    private void add(Ref given) {
        File file = given.value() instanceof File ? (File) given.value() : null;
        if (file != null && seen.add(file) && !file.toPath().toAbsolutePath().normalize().startsWith(mirror)) {
            events.write("read", fields("file", file.getAbsolutePath(),
                    "stamp", file.exists() ? asList(file.lastModified(), file.length()) : null));
        }
    }
}
