title: A settlement request is cut off, sent again, and then arrives after all
setup: outside.sql
configs: [default]
callers: [key, confirm]
intents:
  charge:
    sql:
      - BEGIN
      - INSERT INTO card_charges VALUES ('ticket-new', 200)
      - COMMIT
      - {call: settlement, body: settle ticket-new 200}
    faults: [late-request]
probes:
  charged: SELECT count(*) FROM card_charges
expect:
  key: {charge: duplicate, charged: 1}
  # Its inquiry voids the first request, which is refused when it comes.
  confirm: {charge: once, charged: 1}
