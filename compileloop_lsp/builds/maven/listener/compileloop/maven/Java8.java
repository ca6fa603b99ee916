package compileloop.maven;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;

/** What Java 8 lacks. The listener must run there, since an upgrade begins with a build on the old JDK. */
final class Java8 {
    private Java8() {}

    static String readString(Path file) throws IOException {
        return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    }

    static Path writeString(Path file, String text, OpenOption... options) throws IOException {
        return Files.write(file, text.getBytes(StandardCharsets.UTF_8), options);
    }
}
