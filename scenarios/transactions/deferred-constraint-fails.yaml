title: The insert returns its row, and then a deferred constraint fails the commit
setup: bank.sql
configs: [default]
callers: [report-early]
intents:
  post:
    sql: INSERT INTO postings (wallet_id, cents) VALUES (9, 100) RETURNING id
    claims: {postings: {insert: 1}}
probes:
  posted: SELECT count(*) FROM postings
expect:
  all: {post: lost, posted: 0}
