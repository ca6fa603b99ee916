package compileloop.worker;

import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.Map;

/** Lambdas and the JDK's iterators have no class that we could give hooks, so a proxy tells {@link Calls} of them. */
final class Wrappers {
    private final ProjectLoader loader;
    private final Map<Object, Object> proxies = new IdentityHashMap<>();

    /** It goes by the name of an anonymous class of its `owner`, the class that first passed it on. */
    record Wrapper(Object target, Class<?> type, String owner) implements InvocationHandler {
        String className() {
            return owner + "$0" + type.getSimpleName();
        }

        @Override
        public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
            Object[] arguments = given == null ? new Object[0] : given;
            if (method.getName().equals("equals") && arguments.length == 1) return proxy == arguments[0] || target == arguments[0];
            if (method.getDeclaringClass() == Object.class) return forward(method, arguments);
            boolean isComposed = method.isDefault() && !method.getName().equals("remove");
            if (isComposed && Modifier.isPublic(method.getDeclaringClass().getModifiers())) {
                return InvocationHandler.invokeDefault(proxy, method, arguments);
            }
            String descriptor = MethodType.methodType(method.getReturnType(), method.getParameterTypes()).toMethodDescriptorString();
            int access = method.getModifiers() | (method.isVarArgs() ? Modifier.TRANSIENT : 0); // the bit is the same
            String member = new Member(className(), method.getName(), descriptor, access, owner.equals(Member.TESTS)).toString();
            Object result;
            try {
                result = forward(method, Calls.entered(proxy, arguments, member));
            } catch (Throwable error) {
                Calls.threw(error, member);
                throw error;
            }
            return Calls.returned(result, member);
        }

        private Object forward(Method method, Object[] arguments) throws Throwable {
            try {
                method.trySetAccessible();
                return method.invoke(target, arguments);
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
        }
    }

    Wrappers(ProjectLoader loader) {
        this.loader = loader;
    }

    /** Null for anything but our proxies. */
    static Wrapper of(Object value) {
        boolean isProxy = value != null && Proxy.isProxyClass(value.getClass());
        return isProxy && Proxy.getInvocationHandler(value) instanceof Wrapper wrapper ? wrapper : null;
    }

    /** The proxy of a value that has one, and else the value. */
    Object known(Object value) {
        return proxies.getOrDefault(value, value);
    }

    Object forArgument(Object value, String owner) {
        boolean isLambda = value != null && value.getClass().isHidden() && value.getClass().getInterfaces().length > 0;
        return isLambda ? wrapped(value, owner, value.getClass().getInterfaces()) : value;
    }

    /** A class gets its own lambda back as it was. */
    Object forResult(Object value, Member member, String caller) {
        if (of(value) != null) return of(value).owner.equals(caller) ? of(value).target : value;
        boolean isIterator = value != null && member.descriptor().endsWith(")Ljava/util/Iterator;");
        if (isIterator && value.getClass().getClassLoader() == null) return wrapped(value, member.owner(), Iterator.class);
        return forArgument(value, member.owner());
    }

    private Object wrapped(Object value, String owner, Class<?>... types) {
        try {
            return proxies.computeIfAbsent(value, key -> Proxy.newProxyInstance(loader, types, new Wrapper(value, types[0], owner)));
        } catch (IllegalArgumentException notVisible) {
            return value;
        }
    }
}
