title: An upsert inserts its row, and the retry adds to it
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  charge:
    sql: INSERT INTO meters VALUES (1, 100) ON CONFLICT (id) DO UPDATE SET metered = meters.metered + excluded.metered
    faults: [drop-reply]
probes:
  used: SELECT metered FROM meters
expect:
  retry: {charge: duplicate, used: 200}
  key: {charge: once, used: 100}
