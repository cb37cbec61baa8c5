import java.lang.management.ManagementFactory;

/** A small method that is called often, so that much of its time is spent with no frame. */
public class Compiled {
    static int weigh(int total, int n) {
        return total * 31 + n;
    }

    static int rank(int total) {
        for (int n = 0; n < 100000; n++) {
            total = weigh(total, n);
        }
        return total;
    }

    public static void main(String[] arguments) {
        var clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1000000;
        for (int total = 0; clock.getCurrentThreadCpuTime() < end; ) {
            total = rank(total);
        }
    }
}
