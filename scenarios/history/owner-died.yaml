title: The booking is confirmed, but the process that it was made for has died meanwhile
setup: history.sql
configs: [default]
callers: [key, confirm]
intents:
  owner:
    sql:
      - INSERT INTO heartbeats VALUES (1)
      - SELECT pg_advisory_lock(7)
      - SELECT indoubt.gate('life')
    caller: no-retry
  book:
    sql:
      - BEGIN
      - INSERT INTO bookings VALUES ('ticket-new')
      - COMMIT
      - sql: INSERT INTO payouts (ticket, total) VALUES ('ticket-new', 200)
        permit: >-
          SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database
          WHERE locktype = 'advisory' AND objid = 7 AND datname = current_database()
    start: owner blocked
    faults: [{kind: drop-reply, at: 3}]
    retry: owner settled
    claims: {bookings: {insert: 1}}
gates:
  life: book struck
probes:
  paid: SELECT count(*) FROM payouts WHERE ticket = 'ticket-new'
expect:
  key: {owner: once, book: misreported, paid: 1}
  confirm: {owner: once, book: once, paid: 0}
