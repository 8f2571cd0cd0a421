title: The payout is found, but the lines that must agree with it were never written
setup: history.sql
configs: [default]
callers: [look-then-retry, confirm]
intents:
  payout:
    sql:
      - INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
      - INSERT INTO payout_lines VALUES ('ticket-new', 200)
    faults: [{kind: drop-request, at: 2}]
    look: SELECT 1 FROM payouts WHERE ticket = 'ticket-new'
    companions: SELECT EXISTS (SELECT FROM payout_lines WHERE ticket = 'ticket-new')
probes:
  lines: SELECT count(*) FROM payout_lines
expect:
  look-then-retry: {payout: partial, lines: 0}
  confirm: {payout: once, lines: 1}
