package compileloop.worker;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An object of the project's own JUnit, whose version is unknown when we are compiled. */
record Ref(Object value) {
    private static final Map<List<Object>, Method> METHODS = new HashMap<>();

    static Ref type(String name) throws ClassNotFoundException {
        return new Ref(Class.forName(name));
    }

    Ref create() throws ReflectiveOperationException {
        return new Ref(((Class<?>) value).getConstructor().newInstance());
    }

    /** On a class, calls its static method. */
    Ref call(String name, Object... arguments) throws Throwable {
        Class<?> owner = value instanceof Class<?> type ? type : value.getClass();
        List<Object> key = new ArrayList<>(List.of(owner, name));
        for (Object argument : arguments) key.add(argument.getClass());
        try {
            return new Ref(METHODS.computeIfAbsent(key, unused -> find(owner, name, arguments)).invoke(value, arguments));
        } catch (InvocationTargetException failure) {
            throw failure.getCause();
        }
    }

    interface Answers {
        Object to(String method, Object[] arguments) throws Throwable;
    }

    static Ref implementing(String type, Answers answers) throws ClassNotFoundException {
        return new Ref(Proxy.newProxyInstance(Ref.class.getClassLoader(), new Class<?>[] {Class.forName(type)}, (self, method, given) ->
                switch (method.getName()) {
                    case "equals" -> self == given[0];
                    case "hashCode", "toString" -> method.invoke(answers);
                    case "isEnabled" -> true;
                    default -> answers.to(method.getName(), given);
                }));
    }

    String text(String getter) throws Throwable {
        return String.valueOf(call(getter).value);
    }

    Object orNull() {
        return ((Optional<?>) value).orElse(null);
    }

    boolean is(String getter) throws Throwable {
        return (Boolean) call(getter).value;
    }

    List<Ref> list() {
        return ((List<?>) value).stream().map(Ref::new).toList();
    }

    Object inArrayOf(String type) throws ClassNotFoundException {
        Object array = Array.newInstance(Class.forName(type), 1);
        Array.set(array, 0, value);
        return array;
    }

    private static Method find(Class<?> owner, String name, Object[] arguments) {
        for (Method method : owner.getMethods()) {
            Class<?>[] types = method.getParameterTypes();
            boolean fits = method.getName().equals(name) && types.length == arguments.length;
            for (int i = 0; fits && i < types.length; i++) fits = MethodType.methodType(types[i]).wrap().returnType().isInstance(arguments[i]);
            if (fits && method.trySetAccessible()) return method;
        }
        throw new IllegalStateException(owner.getName() + " has no method " + name);
    }
}
