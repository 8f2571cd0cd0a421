title: The retry writes the same JSON again, with a later time in it
setup: values.sql
configs: [default]
intents:
  finish:
    sql: UPDATE logins SET extras = jsonb_build_object('phase', 'finished', 'at', now()) WHERE id = 1
    faults: [drop-reply]
probes:
  reached: SELECT extras ->> 'phase' FROM logins
expect:
  all: {finish: once, reached: finished}
