title: A SELECT calls a function that writes, and its backend is terminated once it has committed
setup: bank.sql
configs: [default]
callers: [retry, fresh-key, confirm]
intents:
  refund:
    sql: {sql: "SELECT issue_refund($1, $2, $3)", params: [tk4410, 2, 100]}
    faults: [{kind: terminate, when: after}]
probes:
  held: SELECT cents FROM wallets WHERE id = 2
expect:
  retry, fresh-key: {refund: duplicate, held: 700}
  confirm: {refund: once, held: 600}
