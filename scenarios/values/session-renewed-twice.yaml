title: A session is renewed twice under another time zone, and still ends an hour from now
setup: values.sql
configs: [default]
intents:
  renew:
    sql:
      - SET TIME ZONE 'JST-9'
      - UPDATE logins SET valid_until = now() + interval '1 hour', seen_at = now() WHERE id = 1
    faults: [drop-reply]
probes:
  hours: SELECT round(extract(epoch FROM valid_until - now()) / 3600) FROM logins
expect:
  all: {renew: once, hours: 1}
