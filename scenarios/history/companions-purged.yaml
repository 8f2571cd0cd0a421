title: The operation is found, but a clean-up has taken the lines that must agree with it
setup: history.sql
configs: [default]
callers: [confirm]
intents:
  payout:
    sql:
      - INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
      - INSERT INTO payout_lines VALUES ('ticket-new', 200)
    faults: [drop-reply]
    retry: purge settled
    companions: SELECT EXISTS (SELECT FROM payout_lines WHERE ticket = 'ticket-new')
  purge:
    sql: DELETE FROM payout_lines
    start: payout struck
    caller: no-retry
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  # Less than a full match is no "committed", and no reason to write again.
  all: {payout: in-doubt, purge: once, paid: 1}
