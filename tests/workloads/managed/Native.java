// Usage: java Native LIBRARY
// Java calls C, which calls Java, which calls C. Another thread sleeps.

public final class Native {
    private static volatile int sink;

    private Native() { }

    private static native int descend(int count);

    private static native int crunch(int count);

    static int callback(int count) {
        return crunch(count) + 1;
    }

    static void nap() {
        try {
            while (true) {
                Thread.sleep(20);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        new Thread(Native::nap, "napper-with-a-long-n\u00e4me").start();
        sink += descend(1);
        System.out.println("ready");
        while (true) {
            sink += descend(100000);
        }
    }
}
