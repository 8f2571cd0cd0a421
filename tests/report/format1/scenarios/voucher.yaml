title: A second voucher is used, which the release missed
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz);
  INSERT INTO t VALUES (1, 0), (2, 0);
configs: [default]
intents:
  it:
    sql: UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET at = now() WHERE id = (SELECT min(id) FROM t WHERE at IS NULL)
    faults: [drop-reply]
