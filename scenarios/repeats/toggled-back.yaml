title: A toggle commits twice, and the row ends as if nothing had happened
setup: shop.sql
configs: [default]
callers: [retry, confirm]
intents:
  pause:
    sql: UPDATE memberships SET paused = NOT paused WHERE id = 1
    faults: [drop-reply]
probes:
  stopped: SELECT paused FROM memberships
expect:
  retry: {pause: duplicate, stopped: f}
  confirm: {pause: once, stopped: t}
