title: COMMIT is lost on its way in, after every write has succeeded
setup: bank.sql
configs: [default]
callers: [report-early, xact-status, confirm]
intents:
  transfer:
    sql:
      - BEGIN
      - UPDATE wallets SET cents = cents - 200 WHERE id = 1
      - UPDATE wallets SET cents = cents + 200 WHERE id = 2
      - COMMIT
    faults: [{kind: drop-request, at: commit}]
probes:
  held: SELECT cents FROM wallets WHERE id < 3 ORDER BY id
expect:
  all: {transfer: once, held: 700; 700}
  report-early: {transfer: lost, held: 900; 500}
