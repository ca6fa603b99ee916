package compileloop.compiler;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.ImportTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.lang.model.element.Modifier;

/** What other files can see of a file. Parsing is enough to tell. */
final class Outline {
    final List<Finding> syntaxErrors;
    final String packageName;
    final List<String> imports = new ArrayList<>();
    /** Declared types as `Outer.Inner`, and static members as `Outer.Inner.member`. */
    final List<String> types = new ArrayList<>();
    final Set<String> staticMembers = new HashSet<>();
    /** Hashes: of the declarations without their bodies, and of the values that other classes may inline. */
    long api;
    long constants;

    Outline(Parser.Parsed parsed) {
        CompilationUnitTree tree = parsed.tree();
        syntaxErrors = parsed.errors();
        packageName = tree.getPackageName() == null ? "" : tree.getPackageName().toString();
        for (ImportTree imported : tree.getImports()) {
            imports.add((imported.isStatic() ? "static " : "") + imported.getQualifiedIdentifier());
        }
        api = hash(api, packageName, tree.getPackageAnnotations(), imports);
        for (Tree part : tree.getTypeDecls()) {
            if (part instanceof ClassTree type) add(type, "");
        }
    }

    Outline(Map<String, Object> json) {
        syntaxErrors = List.of();
        packageName = Json.get(json, "package");
        imports.addAll(Json.get(json, "imports"));
        types.addAll(Json.get(json, "types"));
        staticMembers.addAll(Json.get(json, "staticMembers"));
        api = Long.parseLong(Json.get(json, "api"));
        constants = Long.parseLong(Json.get(json, "constants"));
    }

    Map<String, Object> json() {
        return Json.object("package", packageName, "imports", imports, "types", types, "staticMembers", staticMembers,
                "api", Long.toString(api), "constants", Long.toString(constants));
    }

    String qualified(String name) {
        return packageName.isEmpty() ? name : packageName + "." + name;
    }

    private void add(ClassTree type, String outer) {
        String name = outer + type.getSimpleName();
        boolean isInterface = type.getKind() == Tree.Kind.INTERFACE || type.getKind() == Tree.Kind.ANNOTATION_TYPE;
        types.add(name);
        constants = hash(constants, name, type.getKind(), type.getModifiers().getFlags(), type.getPermitsClause());
        api = hash(api, name, type.getModifiers().getAnnotations(), type.getTypeParameters(), type.getExtendsClause(), type.getImplementsClause());
        for (Tree member : type.getMembers()) {
            if (member instanceof ClassTree inner) {
                add(inner, name + ".");
            } else if (member instanceof MethodTree method) {
                api = hash(api, name, method.getModifiers(), method.getTypeParameters(), method.getReturnType(), method.getName(),
                        method.getParameters(), method.getThrows(), method.getDefaultValue(), method.getBody() == null);
                if (method.getModifiers().getFlags().contains(Modifier.STATIC)) staticMembers.add(name + "." + method.getName());
            } else if (member instanceof VariableTree field) {
                Set<Modifier> flags = field.getModifiers().getFlags();
                api = hash(api, name, field.getModifiers(), field.getType(), field.getName(), field.getInitializer() == null);
                if (isInterface || flags.contains(Modifier.STATIC)) staticMembers.add(name + "." + field.getName());
                if ((isInterface || flags.contains(Modifier.FINAL)) && field.getInitializer() != null) constants = hash(constants, field);
            }
        }
    }

    /** A tree with syntax errors may not print. */
    private long hash(long seed, Object... parts) {
        long hash = seed;
        for (Object part : syntaxErrors.isEmpty() ? parts : new Object[0]) hash = hashText(hash, part + "\n");
        return hash;
    }

    static long hashText(long seed, String text) {
        long hash = seed;
        for (int i = 0; i < text.length(); i++) hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        return hash;
    }
}
