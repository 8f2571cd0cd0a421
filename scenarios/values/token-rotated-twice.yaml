title: A token is rotated twice, and one random token is as good as another
setup: values.sql
configs: [default]
intents:
  rotate:
    sql: UPDATE logins SET bearer = md5(random()::text) WHERE id = 1
    faults: [drop-reply]
probes:
  letters: SELECT length(bearer) FROM logins
expect:
  all: {rotate: once, letters: 32}
