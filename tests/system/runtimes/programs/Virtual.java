package com.acme;

/** Virtual threads, which need JDK 21. They have no clock of CPU time. */
public class Virtual {
    static void steady() {
        for (int n = 0; n < 3000; n++) {
            Scenes.sink += Apart.spin(20000);
        }
    }

    static void resume() {
        Thread.yield();
        Scenes.sink += Apart.spin(20000);
    }

    /** After a yield, the JVM brings back only the innermost frames. */
    static void nest(int depth) {
        if (depth > 0) {
            nest(depth - 1);
            return;
        }
        for (int n = 0; n < 3000; n++) {
            resume();
        }
    }

    static class Steady implements Runnable {
        public void run() {
            steady();
        }
    }

    static class Yielding implements Runnable {
        public void run() {
            nest(100);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] threads = {
            Thread.startVirtualThread(new Steady()),
            Thread.startVirtualThread(new Yielding()),
            Thread.startVirtualThread(new Yielding()),
        };
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
