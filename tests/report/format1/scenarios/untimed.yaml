title: A timeout never comes, so the case is broken
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: UPDATE t SET n = 1
    faults: [kill]
