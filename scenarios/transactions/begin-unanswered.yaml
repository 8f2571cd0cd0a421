title: The reply to BEGIN is lost, before anything is written
setup: bank.sql
configs: [default]
callers: [retry, key-before, confirm]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-reply, at: begin}]
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  all: {transfer: once, held: 700; 700}
  key-before: {transfer: lost, held: 900; 500}
