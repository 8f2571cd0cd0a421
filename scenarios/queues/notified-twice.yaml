title: The only effect is a NOTIFY, which changes no row
setup: shop.sql
configs: [default]
callers: [retry, fresh-key, confirm]
listen: [wakeups]
intents:
  wake:
    sql: SELECT pg_notify('wakeups', 'resize')
    faults: [drop-reply]
expect:
  retry, fresh-key: duplicate
  confirm: once
