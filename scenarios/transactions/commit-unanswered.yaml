title: A transfer commits, and the reply to its COMMIT is lost
setup: bank.sql
configs: [default]
callers: [retry, reconnect, xact-status, fresh-key, key-after, confirm]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-reply, at: commit, cut: reset}]
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  # reconnect sends only the COMMIT again.
  all: {transfer: once, held: 700; 700}
  retry, fresh-key, key-after: {transfer: duplicate, held: 500; 900}
