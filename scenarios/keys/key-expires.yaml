title: One retry comes just before its key expires, and another just after
setup: bank.sql
configs: [default]
callers: [gateway, key, confirm]
intents:
  in-time:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk4410', 100)
    faults: [drop-reply]
    clock: 23h
  too-late:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk7302', 300)
    faults: [drop-reply]
    clock: 25h
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  all: {in-time: once, too-late: once, refunded: 400}
  gateway: {too-late: duplicate, refunded: 700}
