// Runs until it is killed, with a call tree that tests/cli/managed_frames.py can check.
// With "churn" it also loads classes, invalidates compiled code and collects garbage all the time.
// With "unload" the collections are so frequent that code lasts only a few milliseconds.

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntUnaryOperator;

public final class Tree {
    private static final IntUnaryOperator[] SHAPES = {new Square(), new Cube(), Tree::fibonacci};
    private static volatile int sink;
    private static byte[] template;
    private static final MutableCallSite RATE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    private static final MethodHandle GET_RATE = RATE.dynamicInvoker();
    private static boolean changesRate;

    private Tree() { }

    private static final class Square implements IntUnaryOperator {
        @Override
        public int applyAsInt(int side) { return side * side; } //: Tree$Square.applyAsInt
    }

    private static final class Cube implements IntUnaryOperator {
        @Override
        public int applyAsInt(int side) { return side * side * side; } //: Tree$Cube.applyAsInt
    }

    private static final class Loader extends ClassLoader { //: Tree$Loader.<init>
        Class<?> define(byte[] bytes) { //: Tree$Loader.define
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static int spin(int count) { //: Tree.spin
        int value = count;
        for (long i = 0; i < count; i++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }

    static int digest(int count) { //: Tree.digest
        return spin(count) + 1; //: Tree.digest > Tree.spin
    }

    static int parse(int count) { //: Tree.parse
        return digest(count) + 1; //: Tree.parse > Tree.digest
    }

    static int fibonacci(int n) { //: Tree.fibonacci
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); //: Tree.fibonacci > Tree.fibonacci
    }

    static int render() { //: Tree.render
        int total = 0;
        for (int i = 0; i < 3000; i++) {
            total += SHAPES[i % 3].applyAsInt(i & 3); //: Tree.render > Tree$Square.applyAsInt Tree$Cube.applyAsInt Tree.fibonacci
        }
        return total;
    }

    static int copy() { //: Tree.copy
        int[] numbers = new int[10000];
        System.arraycopy(numbers, 1, numbers, 0, numbers.length - 1);
        return numbers[sink & 1] + (int) System.nanoTime();
    }

    // Compiled code depends on the rate, so a change deoptimizes the frames of the callers.
    static int rate() { //: Tree.rate
        try {
            if (changesRate) {
                changesRate = false;
                RATE.setTarget(MethodHandles.constant(int.class, sink));
            }
            return (int) GET_RATE.invokeExact();
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    static void handle() { //: Tree.handle
        sink += rate(); //: Tree.handle > Tree.rate
        sink += parse(20000); //: Tree.handle > Tree.parse
        sink += render(); //: Tree.handle > Tree.render
        sink += fibonacci(18); //: Tree.handle > Tree.fibonacci
        sink += copy(); //: Tree.handle > Tree.copy
    }

    // Each copy of the class has its own name and loader, and all are of one size.
    static IntUnaryOperator make(int number) throws ReflectiveOperationException { //: Tree.make
        String text = new String(template, StandardCharsets.ISO_8859_1);
        byte[] bytes = text.replace("100000", Integer.toString(number)).getBytes(StandardCharsets.ISO_8859_1);
        return (IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance(); //: Tree.make > Tree$Loader.<init> Tree$Loader.define
    }

    static int call0(IntUnaryOperator made) { return made.applyAsInt(5000); } //: Tree.call0 > made
    static int call1(IntUnaryOperator made) { return made.applyAsInt(5000); } //: Tree.call1 > made
    static int call2(IntUnaryOperator made) { return made.applyAsInt(5000); } //: Tree.call2 > made

    static void churn(int number) throws ReflectiveOperationException { //: Tree.churn
        IntUnaryOperator made = make(number); //: Tree.churn > Tree.make
        changesRate = number % 20 == 0;
        for (int i = 0; i < 20; i++) {
            sink += number % 3 == 0 ? call0(made) : number % 3 == 1 ? call1(made) : call2(made); //: Tree.churn > Tree.call0 Tree.call1 Tree.call2
            handle(); //: Tree.churn > Tree.handle
        }
    }

    static void work(String mode) { //: Tree.work
        try {
            for (int number = 100000; ; number++) {
                if (mode.isEmpty()) {
                    handle(); //: Tree.work > Tree.handle
                } else {
                    churn(number); //: Tree.work > Tree.churn
                }
                if (number == 100000) {
                    System.out.println("ready");
                }
                if (!mode.isEmpty() && number % (mode.equals("unload") ? 2 : 100) == 0) {
                    System.gc();
                }
            }
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) throws java.io.IOException { //: Tree.main
        String mode = arguments.length > 0 ? arguments[0] : "";
        template = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Made_100000.class"));
        new Thread(() -> work(mode), "request-handler-of-the-shop-1").start(); //: Tree.lambda$main$0 > Tree.work
    }
}
