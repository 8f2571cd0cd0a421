title: Setting a status twice changes nothing, but its trigger writes an e-mail each time
setup: shop.sql
configs: [default]
callers: [retry, look-then-retry, confirm]
intents:
  ship:
    sql: UPDATE parcels SET phase = 'shipped' WHERE id = 1
    look: SELECT 1 FROM parcels WHERE phase = 'shipped'
    faults: [drop-reply]
probes:
  emails: SELECT count(*) FROM outbox
expect:
  retry: {ship: duplicate, emails: 2}
  look-then-retry, confirm: {ship: once, emails: 1}
