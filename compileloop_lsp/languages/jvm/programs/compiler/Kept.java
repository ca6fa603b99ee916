package compileloop.compiler;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a compilation without errors has left. The client stores it, so that a later JVM compiles only what has changed. */
record Kept(List<Entry> entries, Map<SourceSet, Map<String, byte[]>> processedClasses) {
    /** Its name tells the JDK and our own code. */
    private static final String WRITER = System.getProperty("java.class.path");

    /** A unit that lacks only its source. */
    record Entry(String path, String textHash, Unit unit) {
        boolean isOf(String text) {
            return textHash.equals(hashOf(text));
        }
    }

    static Map<String, Object> json(Collection<SourceSet> sets) {
        Map<String, Object> bySet = new HashMap<>();
        for (SourceSet set : sets) {
            List<Object> units = set.units.stream().filter(unit -> unit.classesAreCurrent).map(Kept::json).toList();
            bySet.put(set.name, Json.object("units", units, "processed", encoded(set.processedClasses)));
        }
        return Json.object("writer", WRITER, "sets", bySet);
    }

    /** Empty if the file is missing or damaged, or was made with another JDK or other jars. */
    @SuppressWarnings("unchecked")
    static Kept read(Map<String, String> wanted, Collection<SourceSet> sets) {
        Kept none = new Kept(List.of(), Map.of()), kept = new Kept(new ArrayList<>(), new HashMap<>());
        try {
            Map<String, Object> json = (Map<String, Object>) Json.read(Files.readString(Path.of(wanted.get("file"))));
            if (!WRITER.equals(json.get("writer")) || !wanted.get("jars").equals(json.get("jars"))) return none;
            for (SourceSet set : sets) {
                Map<String, Object> own = Json.get(Json.get(json, "sets"), set.name);
                kept.processedClasses.put(set, decoded(Json.get(own, "processed")));
                for (var unit : Json.<List<Map<String, Object>>>get(own, "units")) kept.entries.add(entry(unit, set));
            }
            return kept;
        } catch (IOException | RuntimeException unusable) {
            return none;
        }
    }

    static Map<String, String> encoded(Map<String, byte[]> classes) {
        Map<String, String> encoded = new HashMap<>();
        classes.forEach((name, bytes) -> encoded.put(name, Base64.getEncoder().encodeToString(bytes)));
        return encoded;
    }

    private static Map<String, byte[]> decoded(Map<String, String> encoded) {
        Map<String, byte[]> classes = new HashMap<>();
        encoded.forEach((name, text) -> classes.put(name, Base64.getDecoder().decode(text)));
        return classes;
    }

    private static Object json(Unit unit) {
        return Json.object("path", unit.path(), "text", hashOf(unit.source.text), "outline", unit.outline.json(),
                "dependencies", unit.dependencies, "classes", encoded(unit.classes),
                "warnings", unit.findings.stream().map(Finding::json).toList());
    }

    private static Entry entry(Map<String, Object> json, SourceSet set) {
        Unit unit = new Unit(set);
        unit.outline = unit.settledOutline = unit.classesOutline = new Outline(Json.<Map<String, Object>>get(json, "outline"));
        unit.dependencies = Set.copyOf(Json.<List<String>>get(json, "dependencies").stream().map(String::intern).toList());
        unit.classes = decoded(Json.get(json, "classes"));
        unit.classesAreCurrent = true;
        unit.findings = Json.<List<Map<String, Object>>>get(json, "warnings").stream().map(Finding::of).toList();
        return new Entry(Json.get(json, "path"), Json.get(json, "text"), unit);
    }

    private static String hashOf(String text) {
        return Long.toString(Outline.hashText(text.length(), text));
    }
}
