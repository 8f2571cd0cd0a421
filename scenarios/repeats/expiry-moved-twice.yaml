title: A renewal changes only dates and times, and still counts
setup: shop.sql
configs: [default]
callers: [retry, confirm]
intents:
  renew:
    sql: UPDATE memberships SET expires_on = expires_on + interval '1 year', touched_at = now() WHERE id = 1
    faults: [redeliver]
probes:
  until: SELECT expires_on FROM memberships
expect:
  retry: {renew: duplicate, until: 2022-03-01}
  confirm: {renew: once, until: 2021-03-01}
