# Scenarios on library.sql, a schema that the corpus does not have. The test adds each one's title, setup and config.
reworded-fine:
  callers: [retry, fresh-key, content-key, key]
  intents:
    fine:
      sql: {sql: "UPDATE members SET fines = fines + $1, seen = now() WHERE card = $2", params: ["2.50", 3]}
      reworded: update public.members m set seen=clock_timestamp(), fines=2.5+m.fines where m.card='3' -- again
      faults: [drop-reply]
  expect: {all: {fine: duplicate}, key: {fine: once}}
function-then-statement:
  callers: [retry, key-after, zero-rows-is-failure]
  intents:
    other: {sql: "SELECT fine(4, 7)"}
    fine:
      sql: SELECT fine(3, 7)
      reworded: UPDATE members SET fines = fines + 7 WHERE card = 3
      faults: [{kind: drop-reply, at: commit}]
  expect: {retry: {other: once, fine: duplicate}}
loan-with-a-new-timestamp:
  callers: [retry, look-then-retry, check-then-insert]
  intents:
    lend:
      sql: INSERT INTO loans (card, title, lent) VALUES (3, 'Emma', '2025-01-01 10:00:00+00')
      reworded: {sql: "insert into loans(lent,title,card) values($1,$2,$3)", params: ["2025-01-01T10:00:07Z", Emma, 3]}
      faults: [late-request]
  expect: {all: {lend: duplicate}}
moves-in-a-pool:
  callers: [retry, reconnect, fresh-key, gateway, confirm]
  intents:
    before: {pool: p, sql: ["SELECT fine(1, -1)", "SELECT fine(2, 1)"]}
    move:
      pool: p
      sql:
        - UPDATE depot."Shelves" SET copies = copies - 2 WHERE place = 'east'
        - UPDATE depot."Shelves" SET copies = copies + 2 WHERE place = 'west'
      faults: [drop-reply]
    after: {pool: p, sql: ["SELECT fine(3, -1)", "SELECT fine(4, 1)"]}
  expect: {all: {before: once, move: duplicate, after: once}, "gateway, confirm": {move: once}}
equal-fines-in-a-pool:
  callers: [retry, key-before, check-then-insert, xact-status, content-key]
  intents:
    first: {pool: p, sql: &fine "UPDATE members SET fines = fines + 7 WHERE card = 3"}
    second: {pool: p, sql: "UPDATE members SET fines = fines + 8 WHERE card = 3", faults: [drop-reply]}
    third: {pool: p, sql: *fine}
  expect: {all: {first: once, second: once, third: once}, retry: {second: duplicate}, content-key: {third: lost}}
redelivered-among-others:
  callers: [retry, key]
  intents:
    first: {sql: "INSERT INTO loans (card, title) VALUES (1, 'Emma')"}
    second: {sql: "INSERT INTO loans (card, title) VALUES (2, 'Emma')", faults: [redeliver]}
    third: {sql: "INSERT INTO holds VALUES ('h', 3)", faults: [redeliver]}
  expect: {retry: {first: once, second: duplicate, third: unreported}, key: {second: once, third: once}}
harmless-repeats:
  callers: [retry, fresh-key]
  intents:
    bar: {sql: "UPDATE members SET barred = true, seen = now() WHERE card = 1", faults: [drop-reply]}
    count:
      sql:
        - UPDATE depot."Shelves" SET state = 'counting' WHERE place = 'east'
        - UPDATE depot."Shelves" SET state = 'counted' WHERE place = 'east'
      faults: [drop-reply]
    replace:
      sql: [BEGIN, DELETE FROM favourites, "INSERT INTO favourites (card, title) VALUES (1, 'Kim')", COMMIT]
      faults: [drop-reply]
  expect: {all: {bar: once, count: once, replace: once}}
harmful-repeats:
  callers: [retry, fresh-key]
  intents:
    flip: {sql: UPDATE members SET barred = NOT barred WHERE card = 1, faults: [drop-reply]}
    take:
      sql: UPDATE repairs SET taken = true WHERE number = (SELECT min(number) FROM repairs WHERE NOT taken)
      faults: [drop-reply]
    import: {sql: {sql: COPY notices (body) FROM STDIN, data: "due\noverdue\n"}, faults: [drop-reply]}
  expect: {all: {flip: duplicate, take: duplicate, import: duplicate}}
procedure-thrice:
  intents:
    fines: {sql: CALL fine_three(), faults: [drop-reply, drop-reply]}
  expect: {all: {fines: duplicate}}
calls-beside-writes:
  callers: [retry, fresh-key]
  intents:
    bar: {sql: UPDATE members SET barred = true WHERE card = 1}
    pay:
      sql: [{call: execution, body: pay 2}, UPDATE members SET fines = 0 WHERE card = 2]
      faults: [error]
    tell: {sql: ["INSERT INTO notices (body) VALUES ('paid')", {call: delivery, body: to 2}]}
  expect: {all: {bar: once, pay: duplicate, tell: once}}
gives-up:
  callers: [no-retry, swallow-errors]
  intents:
    half: {sql: ["SELECT fine(1, 2)", "SELECT fine(2, 2)"], faults: [{kind: error, at: 2}]}
    whole: {sql: ["SELECT fine(3, 2)", "SELECT fine(4, 2)"]}
    everybody: {sql: UPDATE repairs SET taken = true, claims: {repairs: {update: 1}}}
  expect: {all: {whole: once, everybody: misreported}, no-retry: {half: partial}, swallow-errors: {half: lost}}
retry-adds-up-to-another-claim:
  intents:
    lend:
      sql: ["INSERT INTO loans (card, title) VALUES (6, 'Emma')", UPDATE members SET fines = fines + 1 WHERE card = 6]
      faults: [{kind: terminate, at: 2}, redeliver]
    pair:
      sql:
        - INSERT INTO loans (card, title) VALUES (7, 'Ulysses'), (7, 'Walden')
        - UPDATE members SET fines = fines + 3 WHERE card = 7
  expect: {all: {lend: duplicate, pair: once}}
