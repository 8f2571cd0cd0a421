title: An attempt is registered and the reply is lost, so the send has yet to happen
setup: outside.sql
configs: [default]
callers: [look-then-retry, key, confirm]
intents:
  send:
    sql:
      - BEGIN
      - INSERT INTO dispatches VALUES ('ticket-new')
      - COMMIT
      - {call: execution, body: run ticket-new, inquiry: false}
    faults: [{kind: drop-reply, at: 3}]
probes:
  registered: SELECT count(*) FROM dispatches
expect:
  # It takes the registration for the send.
  look-then-retry: {send: partial, registered: 1}
  key, confirm: {send: once, registered: 1}
