import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;

/** A web service with one sound route, /browse, and a fault behind each other. usage: Shop PORT */
public class Shop {
    interface Work {
        Object run() throws InterruptedException;
    }

    static final Object stock = new Object();
    static final Queue<byte[]> sessions = new ConcurrentLinkedQueue<>();
    static volatile Object lastAnswer;

    static Object listProducts() {
        StringBuilder text = new StringBuilder();
        for (int id = 0; id < 200; id++)
            text.append("product ").append(id);
        return text;
    }

    static Object signToken() {
        BigInteger modulus = BigInteger.ONE.shiftLeft(4096).subtract(BigInteger.ONE);
        return BigInteger.valueOf(7).modPow(modulus, modulus);
    }

    static Object reserveStock() throws InterruptedException {
        synchronized (stock) {
            Thread.sleep(500);
        }
        return stock;
    }

    static Object rememberSession() {
        for (int part = 0; part < 16; part++)
            sessions.add(new byte[64 << 10]);
        return sessions;
    }

    static void route(HttpServer server, String path, Work work) {
        server.createContext(path, exchange -> {
            try {
                lastAnswer = work.run();
                exchange.sendResponseHeaders(204, -1);
            } catch (InterruptedException interruption) {
                Thread.currentThread().interrupt();
            } finally {
                exchange.close();
            }
        });
    }

    public static void main(String[] arguments) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
        route(server, "/browse", Shop::listProducts);
        route(server, "/signup", Shop::signToken);
        route(server, "/reserve", Shop::reserveStock);
        route(server, "/login", Shop::rememberSession);
        server.setExecutor(Executors.newFixedThreadPool(12));
        server.start();
    }
}
