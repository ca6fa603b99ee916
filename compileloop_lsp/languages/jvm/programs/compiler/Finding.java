package compileloop.compiler;

import java.util.Locale;
import java.util.Map;
import javax.tools.Diagnostic;

/** An error or a warning. It keeps none of the compiler's objects alive. */
record Finding(String path, int start, int end, int caret, boolean error, String code, String pass, String message) {
    static Finding of(Diagnostic<?> diagnostic, Source source, String pass) {
        int caret = source.codePoints(diagnostic.getPosition());
        int start = diagnostic.getStartPosition() < 0 ? caret : source.codePoints(diagnostic.getStartPosition());
        int end = Math.max(start, source.codePoints(diagnostic.getEndPosition()));
        boolean error = diagnostic.getKind() == Diagnostic.Kind.ERROR;
        String message = diagnostic.getMessage(Locale.ROOT);
        return new Finding(source.path, start, end, caret, error, diagnostic.getCode(), pass, message);
    }

    static Finding of(Map<String, Object> json) {
        return new Finding(Json.get(json, "path"), (int) json.get("start"), (int) json.get("end"), (int) json.get("caret"),
                (boolean) json.get("error"), Json.get(json, "code"), Json.get(json, "pass"), Json.get(json, "message"));
    }

    Map<String, Object> json() {
        return Json.object("path", path, "start", start, "end", end, "caret", caret,
                "error", error, "code", code, "pass", pass, "message", message);
    }
}
