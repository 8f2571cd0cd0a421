title: An expiry that follows the clock is pushed out by 30 days, twice
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  extend:
    sql: UPDATE logins SET valid_until = greatest(valid_until, now()) + interval '720 hours' WHERE id = 1
    faults: [drop-reply]
probes:
  days: SELECT round(extract(epoch FROM valid_until - now()) / 86400) FROM logins
expect:
  retry: {extend: duplicate, days: 60}
  key: {extend: once, days: 30}
