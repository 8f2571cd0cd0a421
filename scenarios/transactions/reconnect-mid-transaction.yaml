title: The connection is cut between two writes, and the driver carries on from the second
setup: bank.sql
configs: [default]
callers: [reconnect, retry, confirm]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-request, at: 3}]
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  all: {transfer: once, held: 700; 700}
  # The debit went with the old connection, and the credit runs in autocommit on the new one.
  reconnect: {transfer: partial, held: 900; 700}
