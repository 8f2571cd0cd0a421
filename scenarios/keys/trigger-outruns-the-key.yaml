title: ON CONFLICT drops the repeated row, but a BEFORE trigger has already written the e-mail
setup: shop.sql
configs: [default]
callers: [retry, key, confirm]
intents:
  signup:
    sql: INSERT INTO signups VALUES ('grace') ON CONFLICT DO NOTHING
    faults: [drop-reply]
probes:
  counts: SELECT (SELECT count(*) FROM signups), (SELECT count(*) FROM outbox)
expect:
  retry: {signup: duplicate, counts: "1, 2"}
  key, confirm: {signup: once, counts: "1, 1"}
