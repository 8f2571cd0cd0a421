title: A second, different request comes with the first one's key
setup: bank.sql
configs: [default]
callers: [key, gateway, confirm]
intents:
  first:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk4410', 100)
    key: rq91c2
  second:
    sql: INSERT INTO refunds (ticket, cents) VALUES ('tk7302', 200)
    key: rq91c2
probes:
  refunded: SELECT sum(cents) FROM refunds
expect:
  # A bare key cannot tell the two apart. One that is stored with its request refuses the second.
  all: {first: once, second: none, refunded: 100}
  key: {second: lost}
