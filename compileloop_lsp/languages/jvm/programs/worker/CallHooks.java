package compileloop.worker;

import java.io.ByteArrayOutputStream;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;

/** The instructions by which one method tells {@link Calls} of its start and its end. */
final class CallHooks {
    /** How much more of the operand stack they need. */
    static final int STACK = 7;
    private static final int NULL = 1, SIPUSH = 17, LDC_W = 19, ILOAD = 21, ALOAD = 25, THIS = 42, AALOAD = 50, LOAD_TO_STORE = 33;
    private static final int AASTORE = 83, POP = 87, DUP = 89, DUP2 = 92, INVOKE_STATIC = 184, NEW_ARRAY = 189;
    private static final int INVOKE_VIRTUAL = 182, THROW = 191, CAST = 192;
    private static final int SYNTHETIC = 0x1000, UNINITIALISED_THIS = 6, INSTANCE = 7;
    private static final String OBJECT = "Ljava/lang/Object;", STRING = "Ljava/lang/String;";
    /** In the order of the instructions that load them. Those after the fourth are loaded as the first. */
    private static final String PRIMITIVES = "IJFDZBCS";
    private static final String[] BOXES = {"Integer", "Long", "Float", "Double", "Boolean", "Byte", "Character", "Short"};

    private final ClassRewriter pool;
    private final ClassRewriter.Body body;
    private final String className;
    private final MethodTypeDesc type;
    private final int member;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    CallHooks(ClassRewriter pool, String className, boolean isTest, ClassRewriter.Body body) {
        this.pool = pool;
        this.body = body;
        this.className = className;
        type = MethodTypeDesc.ofDescriptor(body.descriptor());
        member = pool.addString(new Member(className, body.method(), body.descriptor(), body.access(), isTest).toString());
    }

    /** Any constructor may be the one that a superclass's works for. */
    boolean followCalls() {
        return body.method().startsWith("<") || (body.access() & (Modifier.PRIVATE | SYNTHETIC)) == 0;
    }

    boolean isConstructor() {
        return body.method().equals("<init>");
    }

    boolean isConstructor(int constant) {
        return pool.nameOfMember(constant).equals("<init>");
    }

    /** It also takes the arguments back, since `Calls` may have wrapped or varied some. */
    byte[] entered() {
        boolean isStatic = Modifier.isStatic(body.access());
        if (body.method().equals("<clinit>")) write(LDC_W, pool.addClass(className));
        else out.write(isStatic || isConstructor() ? NULL : THIS);
        write(SIPUSH, type.parameterCount());
        write(NEW_ARRAY, pool.addClass("java.lang.Object"));
        for (int i = 0, slot = isStatic ? 0 : 1; i < type.parameterCount(); slot += size(type.parameterType(i++))) {
            out.write(DUP);
            write(SIPUSH, i);
            out.write(load(type.parameterType(i)));
            out.write(slot);
            box(type.parameterType(i));
            out.write(AASTORE);
        }
        tell("entered", "(" + OBJECT + "[" + OBJECT + STRING + ")[" + OBJECT);
        for (int i = 0, slot = isStatic ? 0 : 1; i < type.parameterCount(); slot += size(type.parameterType(i++))) {
            out.write(DUP);
            write(SIPUSH, i);
            out.write(AALOAD);
            unbox(type.parameterType(i));
            out.write(load(type.parameterType(i)) + LOAD_TO_STORE);
            out.write(slot);
        }
        out.write(POP);
        return take();
    }

    byte[] returned() {
        ClassDesc result = type.returnType();
        if (result.descriptorString().equals("V")) out.write(NULL);
        else if (result.isPrimitive()) out.write(size(result) == 2 ? DUP2 : DUP);
        box(result);
        tell("returned", "(" + OBJECT + STRING + ")" + OBJECT);
        if (result.isPrimitive()) out.write(POP);
        else cast(result);
        return take();
    }

    byte[] threw() {
        out.write(DUP);
        tell("threw", "(Ljava/lang/Throwable;" + STRING + ")V");
        out.write(THROW);
        return take();
    }

    /** Nothing for a field of its own top-level class. */
    byte[] writes(int field) {
        String holder = pool.classOfMember(field);
        if (Member.topLevelOf(holder).equals(Member.topLevelOf(className))) return take();
        write(LDC_W, pool.addString(holder));
        write(LDC_W, pool.addString(pool.nameOfMember(field)));
        write(INVOKE_STATIC, pool.addMethod(Calls.class.getName(), "writes", "(" + STRING + STRING + ")V"));
        return take();
    }

    int classAfterNew(int constant) {
        return pool.classAfterNew(constant);
    }

    byte[] delegates() {
        tell("delegates", "(" + STRING + ")V");
        return take();
    }

    byte[] made() {
        out.write(THIS);
        tell("made", "(" + OBJECT + STRING + ")V");
        return take();
    }

    /** Of `threw`: no locals, and a Throwable on the stack. */
    byte[] frame() {
        return frameWith();
    }

    byte[] frameBeforeMade() {
        return frameWith((byte) UNINITIALISED_THIS);
    }

    ByteBuffer noFrames() {
        return ByteBuffer.allocate(8).putChar(0, (char) pool.addText("StackMapTable"));
    }

    private byte[] frameWith(byte... locals) {
        ByteBuffer frame = ByteBuffer.allocate(7 + locals.length).putChar((char) locals.length).put(locals);
        return frame.putChar((char) 1).put((byte) INSTANCE).putChar((char) pool.addClass("java.lang.Throwable")).array();
    }

    private void tell(String hook, String descriptor) {
        write(LDC_W, member);
        write(INVOKE_STATIC, pool.addMethod(Calls.class.getName(), hook, descriptor));
    }

    private void box(ClassDesc value) {
        int kind = PRIMITIVES.indexOf(value.descriptorString());
        if (kind < 0) return;
        String box = "java/lang/" + BOXES[kind];
        write(INVOKE_STATIC, pool.addMethod(box, "valueOf", "(" + value.descriptorString() + ")L" + box + ";"));
    }

    private void unbox(ClassDesc value) {
        int kind = PRIMITIVES.indexOf(value.descriptorString());
        cast(kind < 0 ? value : ClassDesc.of("java.lang", BOXES[kind]));
        if (kind < 0) return;
        write(INVOKE_VIRTUAL, pool.addMethod("java/lang/" + BOXES[kind], value.displayName() + "Value", "()" + value.descriptorString()));
    }

    private static int load(ClassDesc value) {
        int kind = PRIMITIVES.indexOf(value.descriptorString());
        return kind < 0 ? ALOAD : kind < 4 ? ILOAD + kind : ILOAD;
    }

    private void cast(ClassDesc target) {
        String descriptor = target.descriptorString();
        write(CAST, pool.addClass(target.isArray() ? descriptor : descriptor.substring(1, descriptor.length() - 1)));
    }

    private static int size(ClassDesc value) {
        return value.descriptorString().matches("[JD]") ? 2 : 1;
    }

    private void write(int opcode, int operand) {
        out.write(opcode);
        out.write(operand >>> 8);
        out.write(operand);
    }

    private byte[] take() {
        byte[] bytes = out.toByteArray();
        out.reset();
        return bytes;
    }
}
