title: The registration is confirmed, but that allows no send, because one was already dispatched
setup: outside.sql
configs: [default]
callers: [key, confirm]
intents:
  send:
    sql:
      - BEGIN
      - INSERT INTO dispatches VALUES ('ticket-new')
      - COMMIT
      - {call: execution, body: run ticket-new, inquiry: false}
    faults: [drop-reply]
probes:
  registered: SELECT count(*) FROM dispatches
expect:
  key: {send: duplicate, registered: 1}
  confirm: {send: in-doubt, registered: 1}
