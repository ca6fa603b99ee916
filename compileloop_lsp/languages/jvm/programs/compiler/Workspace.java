package compileloop.compiler;

import com.sun.source.tree.ClassTree;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The project's sources, and which of them must be compiled again. */
final class Workspace {
    private static final int WORTH_KEEPING_AGAIN = 10;

    private final Map<String, SourceSet> sets = new LinkedHashMap<>();
    private final Map<String, Unit> units = new HashMap<>();
    private final Set<Unit> edited = new LinkedHashSet<>();
    private final Set<Unit> notKept = new HashSet<>();
    private int worthKeeping;
    private LombokSettings lombok = new LombokSettings("", Map.of());
    /** The one that is being answered. */
    private Request request;

    Unit unit(String path) {
        Unit unit = units.get(path);
        if (unit == null) throw new IllegalArgumentException(path + " is in no source set");
        return unit;
    }

    /** New `sets` start afresh, or from what is `kept`. Each of `files` is `[set, text]`, or null when it is gone. */
    void update(Request request) throws IOException {
        this.request = request;
        List<Map<String, Object>> settings = request.get("sets");
        Map<String, List<String>> files = request.get("files");
        if (settings != null) {
            Map<String, Object> config = request.get("lombok");
            lombok = new LombokSettings(Json.get(config, "folder"), Json.get(config, "files"));
            sets.clear();
            units.clear();
            edited.clear();
            notKept.clear();
            worthKeeping = 1;
            for (Map<String, Object> own : settings) {
                SourceSet set = new SourceSet(own);
                Json.<List<String>>get(own, "upstream").forEach(name -> set.upstream.add(sets.get(name)));
                sets.put(set.name, set);
            }
            if (request.get("kept") != null) restore(Kept.read(request.get("kept"), sets.values()), files);
        }
        if (files != null) files.forEach(this::put);
    }

    /** Leaves in `files` only what differs, as if it had just been edited. */
    private void restore(Kept kept, Map<String, List<String>> files) {
        kept.processedClasses().forEach((set, classes) -> set.processedClasses.putAll(classes));
        for (Kept.Entry entry : kept.entries()) {
            Unit unit = entry.unit();
            List<String> file = files.get(entry.path());
            if (file == null) files.put(entry.path(), null);
            else if (entry.isOf(file.get(1))) unit.settledText = files.remove(entry.path()).get(1);
            unit.source = new Source(lombok.uriOf(entry.path()), entry.path(), file == null ? "" : file.get(1));
            unit.set.add(unit);
            unit.set.wasCompiled = true;
            if (!unit.findings.isEmpty()) unit.set.withFindings.add(unit);
            units.put(entry.path(), unit);
        }
    }

    /** Null unless everything is compiled, and enough of it since the last time. */
    Object toKeep() {
        if (notKept.size() < worthKeeping || !edited.isEmpty()) return null;
        if (units.values().stream().anyMatch(unit -> !isModuleInfo(unit) && !unit.isUpToDate())) return null;
        notKept.clear();
        worthKeeping = WORTH_KEEPING_AGAIN;
        return Kept.json(sets.values());
    }

    private void put(String path, List<String> file) {
        Unit unit = units.remove(path);
        if (unit != null) unit.set.remove(unit);
        if (file != null) {
            if (unit == null) unit = new Unit(sets.get(file.get(0)));
            unit.source = new Source(lombok.uriOf(path), path, file.get(1));
            unit.outline = new Outline(unit.set.parser.parse(unit.source));
            unit.set.add(unit);
            units.put(path, unit);
        } else if (unit != null) {
            unit.outline = null;
            unit.set.dirty.remove(unit);
            unit.set.withFindings.remove(unit);
        }
        if (unit != null) edited.add(unit);
    }

    /** Every finding of the project. As in a build, a syntax error hides the rest of its set and what follows. */
    List<Object> checkAll() throws IOException {
        settleEdits();
        List<Finding> findings = new ArrayList<>();
        for (SourceSet set : sets.values()) {
            byPath(set.unparsable).forEach(unit -> findings.addAll(unit.outline.syntaxErrors));
            if (set.visible().stream().anyMatch(other -> !other.unparsable.isEmpty())) continue;
            // Without its classes, what processors add to a set is invisible to the others.
            if (set.upstream.stream().anyMatch(other -> other.processors != null && !hasAllClasses(other))) continue;
            compileDirty(set);
            byPath(set.withFindings).forEach(unit -> findings.addAll(unit.findings));
        }
        return json(findings);
    }

    /** What `checkAll` will find in these files. Nothing where that depends on a processor or on a broken file. */
    List<Object> checkAhead(List<String> paths) throws IOException {
        if (sets.values().stream().anyMatch(set -> set.processors != null || !set.unparsable.isEmpty())) return List.of();
        return checkOnly(paths.stream().filter(units::containsKey).toList(), null);
    }

    /** The findings of these files alone. Nothing is remembered, so trying an edit and taking it back is free. */
    List<Object> checkOnly(List<String> paths, Map<String, Map<String, byte[]>> classes) throws IOException {
        List<Unit> chosen = paths.stream().map(this::unit).toList();
        List<Finding> findings = new ArrayList<>();
        chosen.forEach(unit -> findings.addAll(unit.outline.syntaxErrors));
        if (!findings.isEmpty()) return json(findings);
        for (SourceSet set : sets.values()) {
            List<Unit> own = chosen.stream().filter(unit -> unit.set == set && !isModuleInfo(unit)).toList();
            if (own.isEmpty()) continue;
            Compilation compilation;
            set.heldTo = request.get("release");
            try {
                compilation = Compilation.of(set, own, false, request::stopIfCancelled);
            } finally {
                set.heldTo = null;
            }
            if (classes != null && own.stream().flatMap(unit -> compilation.findings(unit).stream()).noneMatch(Finding::error)) {
                compilation.generate(own).values().forEach(classes.computeIfAbsent(set.name, key -> new HashMap<>())::putAll);
            }
            own.forEach(unit -> findings.addAll(compilation.findings(unit)));
        }
        return json(findings);
    }

    /** The typed trees of files that parse, with the members of the classes in them: one answer for each set. */
    List<Object> trees(List<String> paths) throws IOException {
        List<Object> answers = new ArrayList<>();
        for (SourceSet set : sets.values()) {
            List<Unit> own = paths.stream().map(units::get)
                    .filter(unit -> unit != null && unit.set == set && !set.unparsable.contains(unit) && !isModuleInfo(unit))
                    .toList();
            if (own.isEmpty()) continue;
            Compilation compilation;
            set.otherJars = request.<Map<String, List<String>>>get("classPaths").get(set.name);
            try {
                compilation = Compilation.of(set, own, true, request::stopIfCancelled);
            } finally {
                set.otherJars = null;
            }
            Tables tables = new Tables(compilation.task);
            SourcePositions positions = Trees.instance(compilation.task).getSourcePositions();
            Map<String, Object> trees = new HashMap<>();
            for (Unit unit : own) {
                new TreeScanner<Void, Void>() {
                    @Override
                    public Void visitClass(ClassTree type, Void nothing) {
                        tables.addMembers(Internals.typeOf(type));
                        return super.visitClass(type, nothing);
                    }
                }.scan(compilation.tree(unit), null);
                trees.put(unit.path(), new TreeWriter(compilation.tree(unit), unit.source, positions, tables, true).write());
            }
            answers.add(Json.object("trees", trees, "types", tables.types, "symbols", tables.symbols,
                    "details", List.of(), "importable", List.of(), "visibleTypes", List.of()));
        }
        return answers;
    }

    /** Findings, and class files by source set: of these files, or with null of the whole project. */
    Map<String, Object> bytecode(List<String> paths) throws IOException {
        Map<String, Map<String, byte[]>> classes = new HashMap<>();
        if (paths == null) units.values().stream().filter(unit -> !unit.classesAreCurrent).forEach(unit -> unit.set.dirty.add(unit));
        List<Object> findings = paths == null ? checkAll() : checkOnly(paths, classes);
        if (paths == null) {
            boolean hasErrors = units.values().stream().anyMatch(unit -> unit.hasErrors() || !unit.outline.syntaxErrors.isEmpty());
            if (!hasErrors && !sets.values().stream().allMatch(Workspace::hasAllClasses)) {
                throw new IllegalStateException("code that an annotation processor wrote does not compile");
            }
            for (SourceSet set : sets.values()) {
                Map<String, byte[]> own = new HashMap<>(set.processedClasses);
                set.units.stream().filter(unit -> unit.classesAreCurrent).forEach(unit -> own.putAll(unit.classes));
                classes.put(set.name, own);
            }
        }
        Map<String, Map<String, String>> encoded = new HashMap<>();
        classes.forEach((set, own) -> {
            if (!own.isEmpty()) encoded.put(set, Kept.encoded(own));
        });
        return Json.object("findings", findings, "classes", encoded);
    }

    private void settleEdits() {
        Set<String> changedTypes = new HashSet<>();
        Set<String> newOrGone = new HashSet<>();
        boolean constantsChanged = false;
        for (Unit unit : List.copyOf(edited)) {
            Outline before = unit.settledOutline;
            Outline after = unit.outline;
            if (after != null && !after.syntaxErrors.isEmpty()) continue; // its API is unknown until it parses
            edited.remove(unit);
            if (after != null && unit.source.text.equals(unit.settledText)) continue;
            if (after != null) unit.set.dirty.add(unit);
            unit.settledText = unit.source.text;
            unit.settledOutline = after;
            if (Unit.sameApi(before, after)) continue;
            Set<String> old = typesOf(before);
            Set<String> current = typesOf(after);
            changedTypes.addAll(old);
            changedTypes.addAll(current);
            old.stream().filter(type -> !current.contains(type)).forEach(newOrGone::add);
            current.stream().filter(type -> !old.contains(type)).forEach(newOrGone::add);
            constantsChanged |= before != null && (after == null || before.constants != after.constants);
        }
        if (!changedTypes.isEmpty()) markDependents(changedTypes, newOrGone, constantsChanged);
    }

    /** A constant can be inlined into another constant, so a change to one spreads through all dependents. */
    private void markDependents(Set<String> changedTypes, Set<String> newOrGone, boolean spread) {
        List<String> simpleNames = newOrGone.stream().map(type -> type.substring(type.lastIndexOf('.') + 1)).toList();
        Set<String> reached = new HashSet<>(changedTypes);
        for (Unit unit : units.values()) {
            boolean depends = !Collections.disjoint(changedTypes, unit.dependencies);
            if (depends && spread) reached.addAll(typesOf(unit.outline)); // also through a file that is dirty already
            if (unit.set.dirty.contains(unit)) continue;
            if (depends || unit.hasErrors() || simpleNames.stream().anyMatch(unit.source.text::contains)
                    || !unit.set.processedClasses.isEmpty()) { // processors may have used any file for their output
                unit.set.dirty.add(unit);
                unit.classes = null;
                unit.classesAreCurrent = false;
            }
        }
        sets.values().stream().filter(set -> set.dirty.containsAll(set.units)).forEach(set -> set.processedClasses.clear());
        if (reached.size() > changedTypes.size()) markDependents(reached, Set.of(), true);
    }

    private void compileDirty(SourceSet set) throws IOException {
        // Modules are compiled as if on the class path, which never adds an error. The real build checks the rest.
        set.dirty.removeIf(Workspace::isModuleInfo);
        if (set.processors != null && !set.dirty.isEmpty()) {
            set.units.stream().filter(unit -> !unit.classesShowApi() && !isModuleInfo(unit)).forEach(set.dirty::add);
        }
        if (set.dirty.isEmpty()) return;
        List<Unit> batch = List.copyOf(set.dirty);
        // Each later check needs a set's first compilation, which would never end if each keystroke stopped it.
        request.stopIfCancelled();
        Compilation compilation = Compilation.of(set, batch, false, set.wasCompiled ? request::stopIfCancelled : () -> {});
        for (Unit unit : batch) {
            unit.dependencies = Dependencies.of(compilation, unit);
            remember(unit, compilation);
        }
        Set<String> broken = new HashSet<>();
        for (SourceSet visible : set.visible()) {
            visible.withFindings.stream().filter(Unit::hasErrors).forEach(unit -> broken.addAll(typesOf(unit.outline)));
        }
        Set<Unit> sound = new LinkedHashSet<>(batch);
        sound.removeIf(unit -> unit.hasErrors() || !Collections.disjoint(broken, unit.dependencies));
        Map<String, Map<String, byte[]>> classes = compilation.generate(sound);
        set.processedClasses.putAll(classes.getOrDefault("", Map.of()));
        for (Unit unit : batch) {
            remember(unit, compilation); // generating has errors of its own, such as "code too large"
            unit.classesAreCurrent = sound.contains(unit) && (classes.containsKey(unit.path()) || unit.outline.types.isEmpty());
            if (unit.classesAreCurrent) {
                unit.classes = classes.getOrDefault(unit.path(), Map.of());
                unit.classesOutline = unit.outline;
            }
        }
        notKept.addAll(batch);
        set.dirty.clear();
        set.wasCompiled = true;
    }

    /** So that the first error does not depend on the order of earlier edits. */
    private static List<Unit> byPath(Set<Unit> units) {
        return units.stream().sorted(Comparator.comparing(Unit::path)).toList();
    }

    private static void remember(Unit unit, Compilation compilation) {
        unit.findings = List.copyOf(compilation.findings(unit));
        if (unit.findings.isEmpty()) unit.set.withFindings.remove(unit);
        else unit.set.withFindings.add(unit);
    }

    private static boolean hasAllClasses(SourceSet set) {
        return set.units.stream().allMatch(unit -> unit.classesShowApi() || unit.outline.types.isEmpty());
    }

    private static boolean isModuleInfo(Unit unit) {
        return unit.source.isNameCompatible("module-info", Source.Kind.SOURCE);
    }

    private static Set<String> typesOf(Outline outline) {
        Set<String> names = new HashSet<>();
        if (outline != null) outline.types.forEach(type -> names.add(outline.qualified(type)));
        return names;
    }

    private static List<Object> json(Collection<Finding> findings) {
        return findings.stream().<Object>map(Finding::json).toList();
    }
}
