title: A commit stays pending for longer than anyone waits, so the only true answer is "unknown"
setup: history.sql
configs: [default]
callers: [confirm]
intents:
  payout:
    sql: [BEGIN, "INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)", COMMIT]
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  commit: payout reported
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  all: {payout: in-doubt, paid: 1}
