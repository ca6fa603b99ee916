package compileloop.maven;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** A Maven object, called by reflection so that one jar serves every Maven, a wrapper's included. */
final class Ref {
    private final Object value;

    Ref(Object value) {
        this.value = value;
    }

    Object value() {
        return value;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Ref && Objects.equals(value, ((Ref) other).value);
    }

    @Override
    public int hashCode() {
        return Objects.hashCode(value);
    }

    static Ref create(String className, Object... arguments) {
        try {
            for (Constructor<?> constructor : type(className).getConstructors()) {
                if (fits(constructor.getParameterTypes(), arguments)) {
                    return new Ref(constructor.newInstance(unwrap(arguments)));
                }
            }
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
        throw new IllegalStateException("no constructor of " + className);
    }

    static Class<?> type(String className) {
        try {
            return Class.forName(className);
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Calling anything on null gives null. */
    Ref call(String name, Object... arguments) {
        if (value == null) {
            return this;
        }
        for (Method method : value.getClass().getMethods()) {
            if (method.getName().equals(name) && fits(method.getParameterTypes(), arguments)) {
                try {
                    open(method);
                    return new Ref(method.invoke(value, unwrap(arguments)));
                } catch (InvocationTargetException e) {
                    throw new IllegalStateException(e.getCause());
                } catch (IllegalAccessException e) {
                    throw new IllegalStateException(e);
                }
            }
        }
        throw new IllegalStateException("no method " + name + " on " + value.getClass());
    }

    /** Follows getters: {@code get("Build", "Directory")}. */
    Ref get(String... properties) {
        Ref result = this;
        for (String property : properties) {
            result = result.call("get" + property);
        }
        return result;
    }

    String text(String... properties) {
        Object result = get(properties).value;
        return result == null ? null : result.toString();
    }

    List<Ref> list(String... properties) {
        Object result = get(properties).value;
        List<Ref> items = new ArrayList<>();
        if (result != null) {
            Iterable<?> all = result instanceof Object[] ? Arrays.asList((Object[]) result) : (Iterable<?>) result;
            all.forEach(item -> items.add(new Ref(item)));
        }
        return items;
    }

    boolean is(String className) {
        return type(className).isInstance(value);
    }

    private static void open(Method method) {
        try {
            // Up to Java 15, opening one of the JDK's own would print a warning.
            method.setAccessible(method.getDeclaringClass().getClassLoader() != null);
        } catch (RuntimeException e) {
            // It may be callable as it is.
        }
    }

    private static boolean fits(Class<?>[] parameters, Object[] arguments) {
        Object[] values = unwrap(arguments);
        boolean fits = parameters.length == values.length;
        for (int i = 0; fits && i < values.length; i++) {
            fits = values[i] == null || parameters[i].isInstance(values[i])
                    || parameters[i] == boolean.class && values[i] instanceof Boolean;
        }
        return fits;
    }

    private static Object[] unwrap(Object[] arguments) {
        return Arrays.stream(arguments).map(a -> a instanceof Ref ? ((Ref) a).value : a).toArray();
    }
}
