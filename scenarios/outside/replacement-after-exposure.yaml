title: An answer may have reached its recipient, and the model writes another
setup: outside.sql
configs: [default]
callers: [key, confirm]
intents:
  answer:
    sql:
      - BEGIN
      - INSERT INTO release_markers VALUES ('ticket-new')
      - COMMIT
      - {call: delivery, body: the answer to ticket-new, inquiry: false}
    reworded:
      - BEGIN
      - INSERT INTO release_markers VALUES ('ticket-new')
      - COMMIT
      - {call: delivery, body: another answer to ticket-new, inquiry: false}
    timeout: 200ms
    faults: [slow-reply]
probes:
  marked: SELECT count(*) FROM release_markers
expect:
  key: {answer: duplicate, marked: 1}
  confirm: {answer: in-doubt, marked: 1}
