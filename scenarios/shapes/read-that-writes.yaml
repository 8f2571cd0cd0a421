title: A query that means to change nothing stamps the row that it reads
setup:
  - values.sql
  - |
    CREATE FUNCTION peek(int) RETURNS numeric LANGUAGE sql AS $$
        UPDATE wallets SET touched_at = now() WHERE id = $1 RETURNING balance
    $$
configs: [default]
intents:
  read:
    sql: SELECT peek(1)
    claims: {}
probes:
  stamped: SELECT count(touched_at) FROM wallets
expect:
  all: {read: misreported, stamped: 1}
