package compileloop.compiler;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A source file, and what its last compilation left. */
final class Unit {
    final SourceSet set;
    Source source;
    Outline outline;

    /** The text and outline that the rest of the project was last checked against. */
    String settledText;
    Outline settledOutline;

    List<Finding> findings = List.of();
    Set<String> dependencies = Set.of();

    /** Class files by binary name. After an edit inside a method they still serve to compile against. */
    Map<String, byte[]> classes;
    Outline classesOutline;
    boolean classesAreCurrent;

    Unit(SourceSet set) {
        this.set = set;
    }

    String path() {
        return source.path;
    }

    boolean hasErrors() {
        return findings.stream().anyMatch(Finding::error);
    }

    boolean isUpToDate() {
        return classesAreCurrent && !hasErrors() && !set.dirty.contains(this);
    }

    boolean classesShowApi() {
        return classes != null && sameApi(classesOutline, outline);
    }

    static boolean sameApi(Outline one, Outline other) {
        return one != null && other != null && one.api == other.api && one.constants == other.constants;
    }

    /** For each list of edits `[start, end, text]`, in order: the carets of the syntax errors that it leaves. */
    List<List<Integer>> parseVariants(List<List<List<Object>>> variants) {
        List<List<Integer>> results = new ArrayList<>();
        for (List<List<Object>> edits : variants) {
            StringBuilder text = new StringBuilder();
            int done = 0;
            for (List<Object> edit : edits) {
                text.append(source.text, done, source.units((Integer) edit.get(0))).append(edit.get(2));
                done = source.units((Integer) edit.get(1));
            }
            text.append(source.text, done, source.text.length());
            List<Finding> errors = set.parser.parse(new Source(path(), text.toString())).errors();
            results.add(errors.stream().map(Finding::caret).toList());
        }
        return results;
    }
}
