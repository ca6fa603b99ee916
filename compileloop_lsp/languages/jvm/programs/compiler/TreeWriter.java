package compileloop.compiler;

import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BlockTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.SourcePositions;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.lang.model.element.Element;

/**
 * Writes a tree as nested `[kind, role, start, end, caret, name, type, symbol, children]`.
 *
 * <p>A child's role is the name of its getter in the tree API, so new syntax needs no code here.
 */
final class TreeWriter {
    private static final Map<Tree.Kind, List<Method>> GETTERS = new EnumMap<>(Tree.Kind.class);
    /** Each repeats what another getter gives. */
    private static final Set<String> ALIASES = Set.of(
            "CaseTree.getExpression", "CompilationUnitTree.getPackageName", "CompilationUnitTree.getPackageAnnotations");

    private final CompilationUnitTree unit;
    private final Source source;
    private final SourcePositions positions;
    private final Tables tables;
    private final boolean withBodies;

    TreeWriter(CompilationUnitTree unit, Source source, SourcePositions positions, Tables tables, boolean withBodies) {
        this.unit = unit;
        this.source = source;
        this.positions = positions;
        this.tables = tables;
        this.withBodies = withBodies;
    }

    List<Object> write() {
        return node(unit, "", 0, source.text.length());
    }

    private List<Object> node(Tree tree, String role, long start, long end) {
        List<List<Object>> children = new ArrayList<>();
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Object name = "";
        for (Method getter : withBodies || !(tree instanceof BlockTree) ? gettersOf(tree.getKind()) : List.<Method>of()) {
            Object value = call(getter, tree);
            if (value instanceof CharSequence) name = value;
            for (Object part : value instanceof List<?> list ? list : Collections.singletonList(value)) {
                if (!(part instanceof Tree given) || !seen.add(given)) continue;
                Tree child = asWritten(given);
                // A case's other labels repeat its expressions.
                if (getter.getName().equals("getLabels") && !child.getKind().name().equals("PATTERN_CASE_LABEL")) continue;
                long childStart = positions.getStartPosition(unit, child);
                long childEnd = positions.getEndPosition(unit, child);
                // What the compiler or a processor made up has no text.
                if (childStart >= 0 && childEnd > childStart) {
                    children.add(node(child, getter.getName().substring("get".length()), childStart, childEnd));
                }
            }
        }
        children.sort(Comparator.comparing(child -> (Integer) child.get(2)));
        Element symbol = Internals.symbolOf(tree);
        boolean declares = tree instanceof VariableTree && symbol != null;
        return Arrays.asList(tree.getKind().name(), role, source.codePoints(start), source.codePoints(end),
                source.codePoints(Internals.caretOf(tree)), name, tables.type(declares ? symbol.asType() : Internals.typeOf(tree)),
                tables.symbol(symbol), children);
    }

    /** The compiler puts `value =` before an annotation's only argument, and that has no text. */
    private Tree asWritten(Tree tree) {
        return tree instanceof AssignmentTree assignment && positions.getEndPosition(unit, tree) < 0 ? assignment.getExpression() : tree;
    }

    private static List<Method> gettersOf(Tree.Kind kind) {
        return GETTERS.computeIfAbsent(kind, key -> key.asInterface() == null ? List.of()
                : Arrays.stream(key.asInterface().getMethods())
                        .filter(method -> method.getName().startsWith("get") && method.getParameterCount() == 0)
                        .filter(method -> !ALIASES.contains(method.getDeclaringClass().getSimpleName() + "." + method.getName()))
                        .filter(method -> Tree.class.isAssignableFrom(method.getReturnType())
                                || List.class == method.getReturnType()
                                || CharSequence.class.isAssignableFrom(method.getReturnType()))
                        .sorted(Comparator.comparing(Method::getName))
                        .toList());
    }

    private static Object call(Method getter, Tree tree) {
        try {
            return getter.invoke(tree);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
