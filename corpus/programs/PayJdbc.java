import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.UUID;

/** JDBC with a socket timeout of one second, retried on connection errors. Usage: PayJdbc naive|keyed */
public class PayJdbc {
    static final String RECORD =
        "INSERT INTO payments (wallet_id, amount, key) VALUES (1, 100, ?) ON CONFLICT (key) DO NOTHING";

    static void pay(String key) throws SQLException {
        try (Connection connection = DriverManager.getConnection(System.getenv("JDBC_URL"));
             PreparedStatement record = connection.prepareStatement(RECORD)) {
            connection.setNetworkTimeout(Runnable::run, 1000);
            connection.setAutoCommit(false);
            record.setString(1, key);
            if (record.executeUpdate() == 1) {
                connection.createStatement().executeUpdate("UPDATE wallets SET balance = balance + 100 WHERE id = 1");
            }
            connection.commit();
        }
    }

    public static void main(String[] args) throws SQLException {
        String key = args[0].equals("keyed") ? UUID.randomUUID().toString() : null;
        for (int triesLeft = 2; ; triesLeft--) {
            try {
                pay(key);
                return;
            } catch (SQLException error) {
                if (triesLeft == 0 || !error.getSQLState().startsWith("08")) throw error;
            }
        }
    }
}
