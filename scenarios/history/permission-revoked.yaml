title: The booking is confirmed, but the mandate to go on and pay was revoked meanwhile
setup: history.sql
configs: [default]
callers: [key, confirm]
intents:
  book:
    sql:
      - BEGIN
      - INSERT INTO bookings VALUES ('ticket-new')
      - COMMIT
      - sql: INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
        permit: SELECT 1 FROM mandates WHERE holder = 'clerk' FOR SHARE
    faults: [{kind: drop-reply, at: 3}]
    retry: revoke settled
    # Once the mandate is gone, the booking is all that is meant.
    claims: {bookings: {insert: 1}}
  revoke:
    sql: DELETE FROM mandates WHERE holder = 'clerk'
    start: book struck
    caller: no-retry
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  key: {book: misreported, revoke: once, paid: 1}
  confirm: {book: once, revoke: once, paid: 0}
