// node-postgres with a query timeout of one second. Usage: node pay_node.js naive|keyed
const { randomUUID } = require("node:crypto");
const { Client } = require("pg");

async function pay(key) {
  const client = new Client({ connectionString: process.env.DATABASE_URL, query_timeout: 1000 });
  client.on("error", () => {}); // the query that was running is rejected as well
  await client.connect();
  try {
    await client.query("BEGIN");
    const { rowCount } = await client.query(
      "INSERT INTO payments (wallet_id, amount, key) VALUES (1, 100, $1) ON CONFLICT (key) DO NOTHING",
      [key],
    );
    if (rowCount) await client.query("UPDATE wallets SET balance = balance + 100 WHERE id = 1");
    await client.query("COMMIT");
  } finally {
    client.end();
  }
}

const key = process.argv[2] === "keyed" ? randomUUID() : null;
const attempt = () => pay(key);
attempt().catch(attempt).catch(attempt);
