title: Two replies in a row go unheard, and the write commits three times
setup: bank.sql
configs: [default]
callers: [retry, fresh-key, zero-rows-is-failure, key, gateway, confirm]
intents:
  credit:
    sql: UPDATE wallets SET cents = cents + 200 WHERE id = 3
    timeout: 50ms
    faults: [drop-reply, slow-reply]
probes:
  held: SELECT cents FROM wallets WHERE id = 3
expect:
  retry, fresh-key: {credit: duplicate, held: 900}
  # Its second attempt stops at the 0 rows, and only the third writes.
  zero-rows-is-failure: {credit: duplicate, held: 700}
  key, gateway, confirm: {credit: once, held: 500}
