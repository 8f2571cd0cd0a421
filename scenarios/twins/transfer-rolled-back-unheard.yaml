title: COMMIT is lost on its way in and the transfer is sent again, which on the wire is the same as a double
setup: bank.sql
configs: [default]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-request, at: commit}]
twin: {of: commit-unanswered/retry, views: [wire, reports]}
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  all: {transfer: once, held: 700; 700}
