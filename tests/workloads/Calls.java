import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends the given CPU milliseconds in outer, middle and inner, which call each other. */
public final class Calls {
    private static volatile long result;

    private Calls() {}

    private static long inner(long seed) {
        long value = seed;
        for (int i = 0; i < 200_000; i++) {
            value = value * 31 + (value >>> 7) + i;
        }
        return value;
    }

    private static long middle(long seed) {
        long value = seed;
        for (int i = 0; i < 20; i++) {
            value = inner(value);
        }
        return value;
    }

    private static void outer(long ms) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long until = threads.getCurrentThreadCpuTime() + ms * 1_000_000;
        while (threads.getCurrentThreadCpuTime() < until) {
            result = middle(result);
        }
    }

    public static void main(String[] args) {
        outer(args.length > 0 ? Long.parseLong(args[0]) : 1000);
    }
}
