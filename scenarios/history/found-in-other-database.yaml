title: The ticket is found, but in a rehearsal database on the same server
setup: history.sql
configs: [default]
callers: [look-then-retry, confirm]
lookups: other-database
other_database: INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
intents:
  payout:
    sql: INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
    faults: [drop-request]
    look: SELECT 1 FROM payouts WHERE ticket = 'ticket-new'
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  look-then-retry: {payout: lost, paid: 0}
  confirm: {payout: once, paid: 1}
