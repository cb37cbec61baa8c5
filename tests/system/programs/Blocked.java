import java.util.concurrent.Executors;

/** Keeps threads blocked in known ways until it is killed. */
public class Blocked {
	static final Object monitor = new Object();

	static void enterMonitor() {
		synchronized (monitor) {
			System.out.println("entered");
		}
	}

	static void holdMonitor() throws InterruptedException {
		synchronized (monitor) {
			new Thread(Blocked::enterMonitor).start();
			Thread.sleep(1000000);
		}
	}

	public static void main(String[] arguments) throws Exception {
		Executors.newFixedThreadPool(1).submit(() -> 0).get();
		holdMonitor();
	}
}
