title: A held request lands after its retry
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: UPDATE t SET n = n + 1 WHERE id = 1
    faults: [late-request]
