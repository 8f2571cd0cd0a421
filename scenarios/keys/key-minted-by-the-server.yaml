title: The statement makes up its own unique key, so each attempt has a new one
setup: bank.sql
configs: [default]
callers: [retry, content-key, confirm]
intents:
  charge:
    sql: INSERT INTO charges VALUES (gen_random_uuid(), 400) ON CONFLICT DO NOTHING
    faults: [drop-reply]
probes:
  charged: SELECT sum(cents) FROM charges
expect:
  retry: {charge: duplicate, charged: 800}
  content-key, confirm: {charge: once, charged: 400}
