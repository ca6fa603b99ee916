package compileloop.worker;

import java.lang.reflect.Modifier;

/** A method or constructor. As text, it is what its hooks pass to {@link Calls}, and what the client is told. */
record Member(String className, String name, String descriptor, int access, String owner) {
    /** The owner of all test code. That of main code is its top-level class. */
    static final String TESTS = "";

    Member(String className, String name, String descriptor, int access, boolean isTest) {
        this(className, name, descriptor, access, isTest ? TESTS : topLevelOf(className));
    }

    static String topLevelOf(String className) {
        return className.split("\\$", -1)[0];
    }

    static Member of(String text) {
        String[] parts = text.split(" ");
        return new Member(parts[0], parts[1], parts[2], Integer.parseInt(parts[3]), parts[4].equals("test"));
    }

    boolean isTest() {
        return owner.equals(TESTS);
    }

    boolean isConstructor() {
        return name.equals("<init>");
    }

    /** Main code gets to test code only by calling a method of an object that it was given. */
    boolean mayBeCalledByOthers() {
        if (isTest()) return !isConstructor() && !Modifier.isStatic(access);
        return !Modifier.isPrivate(access);
    }

    @Override
    public String toString() {
        return String.join(" ", className, name, descriptor, "" + access, isTest() ? "test" : "main");
    }
}
