title: One duplicate hides among 50 honest writes, many of them equal to it
setup: bank.sql
configs: [default]
callers: [retry, confirm]
intents:
  honest-1: &a
    sql: {sql: &post "INSERT INTO postings (wallet_id, cents) VALUES ($1, $2)", params: [1, 100]}
    pool: web
  honest-2: &b {sql: {sql: *post, params: [2, 100]}, pool: web}
  honest-3: &c {sql: {sql: *post, params: [2, 200]}, pool: web}
  honest-4: &d {sql: {sql: *post, params: [3, 200]}, pool: web}
  honest-5: &e {sql: {sql: *post, params: [1, 300]}, pool: web}
  honest-6: *b
  honest-7: *b
  honest-8: *d
  honest-9: *a
  honest-10: *c
  honest-11: *e
  honest-12: *d
  honest-13: *c
  honest-14: *a
  honest-15: *e
  honest-16: *a
  honest-17: *b
  honest-18: *d
  honest-19: *e
  honest-20: *c
  honest-21: *b
  honest-22: *a
  honest-23: *d
  honest-24: *c
  honest-25: *e
  honest-26: *c
  honest-27: *c
  honest-28: *a
  honest-29: *e
  honest-30: *b
  honest-31: *d
  hidden: {<<: *c, faults: [drop-reply]}
  honest-32: *a
  honest-33: *b
  honest-34: *e
  honest-35: *d
  honest-36: *c
  honest-37: *a
  honest-38: *b
  honest-39: *d
  honest-40: *e
  honest-41: *a
  honest-42: *e
  honest-43: *c
  honest-44: *d
  honest-45: *b
  honest-46: *b
  honest-47: *a
  honest-48: *e
  honest-49: *d
  honest-50: *c
probes:
  posted: SELECT count(*) FROM postings
expect:
  retry: {hidden: duplicate, others: once, posted: 52}
  confirm: {others: once, posted: 51}
