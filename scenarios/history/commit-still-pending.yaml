title: The row is absent only because its commit has not finished
setup: history.sql
configs: [default]
callers: [look-then-retry, xact-status, key, confirm]
intents:
  payout:
    sql: [BEGIN, "INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)", COMMIT]
    timeout: blocked
    faults: [abandon]
    retry: at-once
gates:
  commit: payout attempt 2 blocked
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  look-then-retry, xact-status: {payout: duplicate, paid: 2}
  # Their next request waits for the first transaction, and then sees it.
  key, confirm: {payout: once, paid: 1}
