title: No two runs agree on a random bonus, and it is still paid twice
setup: values.sql
configs: [default]
callers: [retry, key]
intents:
  reward:
    sql: UPDATE wallets SET balance = balance + 100 + random()::numeric WHERE id = 1
    faults: [drop-reply]
probes:
  bonuses: SELECT div(balance - 500, 100) FROM wallets
expect:
  retry: {reward: duplicate, bonuses: 2}
  key: {reward: once, bonuses: 1}
