package com.acme;

import java.io.FileInputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Java programs whose stacks are known, for JDK 8 and later. usage: Scenes SCENE...
 *
 * java.calls says who calls whom. The tests have the JVM compile no method of Slow, and inline none
 * of a class whose name starts with Apart.
 */
public class Scenes {
    static long sink;

    static void inlined() {
        while (Clock.runs()) {
            sink += Cart.total(); // the order
        }
    }

    static void tiny() {
        while (Clock.runs()) {
            sink += ApartTiny.rank();
        }
    }

    static void mixed() {
        while (Clock.runs()) {
            sink += Slow.outer();
        }
    }

    static void megamorphic() {
        Shape[] shapes = {new Square(), new Circle(), new Star()};
        while (Clock.runs()) {
            sink += ApartShapes.byClass(shapes) + ApartShapes.byInterface(shapes);
        }
    }

    static void copies() {
        long[] from = new long[4000], to = new long[4000];
        while (Clock.runs()) {
            for (int n = 0; n < 500; n++) {
                ApartArrays.copy(from, to, from.length - n);
            }
        }
    }

    static void throwing() {
        while (Clock.runs()) {
            for (int n = 0; n < 500; n++) {
                sink += ApartErrors.attempt();
            }
        }
    }

    static void deoptimised() throws Exception {
        for (int n = 0; n < 30000; n++) {
            sink += ApartRates.outer(false);
        }
        Clock.start();
        sink += ApartRates.outer(true);
    }

    /** Each class is unloaded soon after its use, and calls the mark of its own letter. */
    static void reused() throws Exception {
        byte[] file = Files.readAllBytes(Paths.get("classes/com/acme/ApartMade_.class"));
        String template = new String(file, "ISO-8859-1");
        for (int n = 0; n < 48; n++) {
            char letter = (char) ('a' + n % 5);
            String renamed = template.replace("Made_", "Made" + letter).replace("mark_", "mark" + letter);
            LongSupplier made = new Loader().make(renamed.getBytes("ISO-8859-1"));
            for (int call = 0; call < 2000; call++) {
                sink += made.getAsLong();
            }
            made = null;
            System.gc();
        }
    }

    // A class of another loader can call only what is public.
    public static long mark_() { return Apart.spin(1000); }
    public static long marka() { return Apart.spin(1000); }
    public static long markb() { return Apart.spin(1000); }
    public static long markc() { return Apart.spin(1000); }
    public static long markd() { return Apart.spin(1000); }
    public static long marke() { return Apart.spin(1000); }

    static void jni() {
        System.loadLibrary("bridge");
        Clock.start();
        while (Clock.runs()) {
            for (int n = 0; n < 200; n++) {
                sink += Bridge.down();
            }
        }
    }

    static void lambda() {
        LongSupplier work = () -> Apart.spin(2000);
        Clock.start();
        while (Clock.runs()) {
            sink += work.getAsLong();
        }
    }

    static void scripts() {
        while (Clock.runs()) {
            sink += Names.café();
        }
    }

    static void deep() {
        while (Clock.runs()) {
            sink += Apart.descend(300);
        }
    }

    static void garbage() {
        Object[] kept = new Object[20000];
        while (Clock.runs()) {
            sink += ApartArrays.hoard(kept);
        }
        System.gc();
    }

    static void threads() throws Exception {
        Thread[] workers = {new East(), new West()};
        for (Thread worker : workers) {
            worker.start();
        }
        for (Thread worker : workers) {
            worker.join();
        }
    }

    static void waits() throws Exception {
        Object lock = new Object();
        for (int n = 0; n < 5; n++) {
            Apart.sleep();
            Apart.await(lock);
            Apart.park();
        }
    }

    /** Until the test opens the other end. */
    static void paused() throws Exception {
        new FileInputStream("gate").close();
    }

    public static void main(String[] scenes) throws Exception {
        for (String scene : scenes) {
            Clock.start();
            switch (scene) {
                case "inlined": inlined(); break;
                case "tiny": tiny(); break;
                case "mixed": mixed(); break;
                case "megamorphic": megamorphic(); break;
                case "copies": copies(); break;
                case "throwing": throwing(); break;
                case "deoptimised": deoptimised(); break;
                case "reused": reused(); break;
                case "jni": jni(); break;
                case "lambda": lambda(); break;
                case "scripts": scripts(); break;
                case "deep": deep(); break;
                case "garbage": garbage(); break;
                case "threads": threads(); break;
                case "waits": waits(); break;
                case "paused": paused(); break;
                default: throw new IllegalArgumentException(scene);
            }
        }
    }
}

/** It counts CPU time, so that a busy machine gives as many samples. */
class Clock {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static long end;

    static void start() {
        end = THREADS.getCurrentThreadCpuTime() + 100000000;
    }

    static boolean runs() {
        return THREADS.getCurrentThreadCpuTime() < end;
    }
}

class Apart {
    static long spin(long rounds) {
        long total = Scenes.sink;
        for (long n = 0; n < rounds; n++) { // the loop
            total += (total >> 3) * n; // the sum
        }
        return total;
    }

    static void work() {
        long end = Clock.THREADS.getCurrentThreadCpuTime() + 60000000;
        while (Clock.THREADS.getCurrentThreadCpuTime() < end) {
            spin(10000);
        }
    }

    static long descend(int depth) {
        return 1 + (depth > 0 ? descend(depth - 1) : spin(20000));
    }

    static void sleep() throws Exception {
        Thread.sleep(20);
    }

    static void await(Object lock) throws Exception {
        synchronized (lock) {
            lock.wait(20);
        }
    }

    static void park() {
        LockSupport.parkNanos(20000000);
    }
}

class Cart {
    static long total() {
        return price() + 1; // the price
    }

    static long price() {
        long first = Apart.spin(500); // the first call
        return first + tax(); // the second call
    }

    static long tax() {
        return Apart.spin(1500) + 1;
    }
}

/** Much of their time is spent with no frame. */
class ApartTiny {
    static int add(int total, int n) {
        return total + n;
    }

    static int weigh(int total, int n) {
        return add(total * 31, n) + 1;
    }

    static int rank() {
        int total = 0;
        for (int n = 0; n < 5000; n++) {
            total = weigh(total, n);
        }
        return total;
    }
}

/** Some arguments go on the stack, so the adapters between the two kinds of frame move it. */
class Slow {
    static long outer() {
        long total = 0;
        for (int n = 0; n < 1000; n++) {
            total += ApartFast.middle(n, 1, 2, 3, 4, 5, 6, 7, total);
        }
        return total;
    }

    static long inner(long a, long b, long c, long d, long e, long f, long g, long h) {
        return ApartFast.leaf(a, b, c, d, e, f, g, h) + 1;
    }

    static long change(boolean changes) throws Exception {
        if (changes) {
            Class.forName("com.acme.OtherRate");
            while (Clock.runs()) {
                Scenes.sink += Apart.spin(20000);
            }
        }
        return 1;
    }
}

class ApartFast {
    static long middle(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return Slow.inner(a, b, c, d, e, f, g, h) + i;
    }

    static long leaf(long a, long b, long c, long d, long e, long f, long g, long h) {
        return (a + b + c + d) / (e + f) % (g + h) / (b + c) % (d + e) / (f + g) % (c + h) / b % h;
    }
}

interface Edged {
    int edges();
}

abstract class Shape implements Edged {
    abstract int area();
}

class Square extends Shape {
    int area() { return 1; }
    public int edges() { return 4; }
}

class Circle extends Shape {
    int area() { return 2; }
    public int edges() { return 1; }
}

class Star extends Shape {
    int area() { return 3; }
    public int edges() { return 10; }
}

class ApartShapes {
    static int byClass(Shape[] shapes) {
        int total = 0;
        for (int n = 0; n < 3000; n++) {
            total += shapes[n % 3].area();
        }
        return total;
    }

    static int byInterface(Edged[] shapes) {
        int total = 0;
        for (int n = 0; n < 3000; n++) {
            total += shapes[n % 3].edges();
        }
        return total;
    }
}

class ApartArrays {
    static void copy(long[] from, long[] to, int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static long hoard(Object[] kept) {
        for (int n = 0; n < 500; n++) {
            kept[(int) (Scenes.sink++ & 0x3fff)] = new long[30];
        }
        return Apart.spin(20000);
    }
}

class ApartErrors {
    static final RuntimeException ERROR = new RuntimeException();

    static long raise() {
        throw ERROR;
    }

    static long relay() {
        return raise() + 1;
    }

    static long attempt() {
        try {
            return relay();
        } catch (RuntimeException error) {
            return 1;
        }
    }
}

class Rate {
    static Rate current = new Rate();

    long get() { return 1; }

    static long through(boolean changes) throws Exception {
        return ApartRates.inner(changes) + current.get();
    }
}

class OtherRate extends Rate {
    long get() { return 2; }
}

/** They are compiled while Rate has no subclass, and are on the stack when it gets one. */
class ApartRates {
    static long outer(boolean changes) throws Exception {
        return Rate.through(changes) + Rate.current.get();
    }

    static long inner(boolean changes) throws Exception {
        return Slow.change(changes) + Rate.current.get();
    }
}

class Loader extends ClassLoader {
    LongSupplier make(byte[] file) throws Exception {
        java.lang.reflect.Constructor<?> maker = defineClass(null, file, 0, file.length).getDeclaredConstructor();
        maker.setAccessible(true);
        return (LongSupplier) maker.newInstance();
    }
}

class ApartMade_ implements LongSupplier {
    public long getAsLong() {
        return Scenes.mark_() + 1;
    }
}

class Bridge {
    static native long down();

    static native long burn();

    static long up() {
        return burn() + Apart.spin(10000);
    }
}

class Names {
    static long café() {
        return 计算() + 1;
    }

    static long 计算() {
        return 𠀀() + 1;
    }

    static long 𠀀() {
        return Apart.spin(2000);
    }
}

class East extends Thread {
    public void run() {
        Apart.work();
    }
}

class West extends Thread {
    public void run() {
        Apart.work();
    }
}
