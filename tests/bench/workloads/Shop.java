import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.catalina.startup.Tomcat;

/** A servlet in Tomcat that searches a catalogue, and answers in JSON. */
public class Shop extends HttpServlet {
    record Item(int id, String name, BigDecimal price) {}

    private final List<Item> items = IntStream.range(0, 200)
            .mapToObj(n -> new Item(n, "item " + Integer.toString(n * 7919, 36), BigDecimal.valueOf(n * 37 % 1000, 2)))
            .toList();

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Pattern wanted = Pattern.compile(request.getParameter("q"));
        response.setContentType("application/json");
        response.getWriter().write(items.stream()
                .filter(item -> wanted.matcher(item.name()).find())
                .sorted(Comparator.comparing(Item::price))
                .limit(10)
                .map(item -> String.format("{\"id\":%d,\"name\":\"%s\",\"price\":%s}", item.id(), item.name(), item.price()))
                .collect(Collectors.joining(",", "[", "]")));
    }

    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(arguments[0]));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        var context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMappingDecoded("/search", "shop");
        tomcat.start();
        tomcat.getServer().await();
    }
}
