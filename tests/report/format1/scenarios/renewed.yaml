title: A session is renewed again, which the release blamed
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: UPDATE t SET at = now() + interval '1 hour' WHERE id = 1
    faults: [drop-reply]
