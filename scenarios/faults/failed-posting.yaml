title: The server answers the last request with an error
setup: bank.sql
configs: [default]
callers: [retry, no-retry, look-then-retry, check-then-insert, fresh-key, key-before, key-after, content-key,
  zero-rows-is-failure, key, gateway, confirm]
intents:
  post:
    sql: INSERT INTO postings (wallet_id, cents) VALUES (2, 400)
    faults: [{kind: error, sqlstate: "53100"}]
probes:
  posted: SELECT count(*) FROM postings
expect:
  all: {post: once, posted: 1}
  no-retry: {post: none, posted: 0}
  # The error strikes key-before's effect and key-after's key.
  key-before: {post: lost, posted: 0}
  key-after: {post: duplicate, posted: 2}
