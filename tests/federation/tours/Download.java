import java.net.Authenticator;
import java.net.PasswordAuthentication;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;

/** Usage: with TOKEN set, java Download.java URL. Prints the file twice, once by each of Java's clients. */
public class Download {
    public static void main(String[] args) throws Exception {
        URI file = URI.create(args[0]);
        Authenticator login = new Authenticator() {
            @Override
            protected PasswordAuthentication getPasswordAuthentication() {
                return new PasswordAuthentication("anyone", System.getenv("TOKEN").toCharArray());
            }
        };
        Authenticator.setDefault(login);
        System.out.println(new String(file.toURL().openStream().readAllBytes()));
        HttpClient client = HttpClient.newBuilder().authenticator(login).build();
        System.out.println(client.send(HttpRequest.newBuilder(file).build(), BodyHandlers.ofString()).body());
    }
}
