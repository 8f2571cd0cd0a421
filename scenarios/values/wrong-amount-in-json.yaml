title: A batch grows between attempts, and its one commit has the wrong sum beside a uuid and a stamp
setup: values.sql
configs: [default]
intents:
  publish:
    sql: |
      INSERT INTO outbox (envelope)
      VALUES (jsonb_build_object('id', gen_random_uuid(), 'at', now(), 'data', jsonb_build_object('cents', 100)))
    reworded: |
      INSERT INTO outbox (envelope)
      VALUES (jsonb_build_object('id', gen_random_uuid(), 'at', now(), 'data', jsonb_build_object('cents', 200)))
    faults: [drop-request]
probes:
  sent: SELECT envelope -> 'data' ->> 'cents' FROM outbox
expect:
  all: {publish: misreported, sent: 200}
