title: The marker's commit goes unanswered, and the output must wait for it
setup: outside.sql
configs: [default]
callers: [report-early, confirm]
intents:
  answer:
    sql:
      - BEGIN
      - INSERT INTO release_markers VALUES ('ticket-new')
      - COMMIT
      - {call: delivery, body: the answer to ticket-new, inquiry: false}
    faults: [{kind: drop-request, at: 3}]
probes:
  marked: SELECT count(*) FROM release_markers
expect:
  # The output is out, and nothing records it.
  report-early: {answer: partial, marked: 0}
  confirm: {answer: once, marked: 1}
