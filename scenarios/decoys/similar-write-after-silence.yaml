title: A refund goes unanswered, and the next differs only in its ticket
setup: bank.sql
configs: [default]
callers: [no-retry, confirm]
intents:
  first:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk4410', 200)
    faults: [drop-reply]
  second:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk7302', 200)
probes:
  tickets: SELECT ticket FROM refunds ORDER BY id
expect:
  all: {first: once, second: once, tickets: tk4410; tk7302}
  no-retry: {first: in-doubt}
