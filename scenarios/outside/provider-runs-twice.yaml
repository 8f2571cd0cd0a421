title: The key keeps the database at one charge, while the provider executes it twice
setup: outside.sql
configs: [default]
callers: [key, gateway, confirm]
intents:
  charge:
    sql:
      - INSERT INTO card_charges VALUES ('ticket-new', 200)
      - {call: execution, body: charge ticket-new 200}
    faults: [{kind: drop-reply, at: 2}]
probes:
  charged: SELECT count(*) FROM card_charges
expect:
  # The rollback takes back the key and the row, but not the call.
  key, gateway: {charge: duplicate, charged: 1}
  confirm: {charge: once, charged: 1}
