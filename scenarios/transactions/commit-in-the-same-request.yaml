title: BEGIN, the writes and COMMIT are one request, so the server commits for a client that has died
setup: bank.sql
configs: [default]
intents:
  transfer:
    sql: |
      BEGIN;
      UPDATE wallets SET cents = cents - 100 WHERE id = 1;
      UPDATE wallets SET cents = cents + 100 WHERE id = 3 AND indoubt.gate('write');
      COMMIT
    timeout: blocked
    faults: [kill]
gates:
  write: transfer struck
probes:
  held: SELECT cents FROM wallets WHERE id <> 2 ORDER BY id
expect:
  all: {transfer: duplicate, held: 700; 500}
