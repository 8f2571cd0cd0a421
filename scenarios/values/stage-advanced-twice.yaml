title: A deal moves on to its next stage twice, and only a uuid shows it
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  advance:
    sql: UPDATE deals SET milestone = (SELECT next_milestone FROM milestones WHERE milestones.id = milestone)
    faults: [drop-reply]
probes:
  reached: SELECT step_number FROM deals JOIN milestones ON milestones.id = milestone
expect:
  retry: {advance: duplicate, reached: 3}
  key: {advance: once, reached: 2}
