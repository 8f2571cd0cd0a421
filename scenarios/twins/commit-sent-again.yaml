title: A lost COMMIT is sent again on a new connection, where it succeeds whether or not the first arrived
setup: bank.sql
configs: [default]
callers: [reconnect]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-request, at: commit}]
twin: {of: commit-unanswered/reconnect, views: [wire, reports]}
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  all: {transfer: lost, held: 900; 500}
