title: The write only stamps the next free voucher, so its retry uses up a second one
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  redeem:
    sql: UPDATE vouchers SET used_at = now() WHERE id = (SELECT min(id) FROM vouchers WHERE used_at IS NULL)
    faults: [drop-reply]
probes:
  used: SELECT count(used_at) FROM vouchers
expect:
  retry: {redeem: duplicate, used: 2}
  key: {redeem: once, used: 1}
