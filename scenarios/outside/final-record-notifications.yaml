title: A final record has two notifications, and the second is lost on its way
setup: outside.sql
configs: [default]
callers: [look-then-retry, key, confirm]
intents:
  decide:
    sql:
      - BEGIN
      - INSERT INTO verdicts VALUES ('ticket-new', 'approved')
      - COMMIT
      - {call: delivery, body: tell the buyer of ticket-new}
      - {call: delivery, body: tell the seller of ticket-new}
    faults: [drop-request]
probes:
  decided: SELECT count(*) FROM verdicts
expect:
  # One finds the record and reports success. The other starts the notifications over.
  look-then-retry: {decide: partial, decided: 1}
  key: {decide: duplicate, decided: 1}
  confirm: {decide: once, decided: 1}
