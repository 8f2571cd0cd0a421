import pytest

from indoubt.recording import FORMAT, Change, Recording, Reply, Request, Transaction
from indoubt.sweep.names import Namer
from indoubt.sweep.options import Options
from indoubt.sweep.points import MOST_RUNS, choose, places_of


def names(*requests):
    namer = Namer()
    return [namer.name(Request(connection=connection, sql=sql)) for connection, sql in requests]


def places(*statements):
    """Each INSERT commits a row."""
    commits = [
        Transaction(connection=1, request=index, changes=[Change(table=sql.split()[2], op="insert", new={})])
        for index, sql in enumerate(statements)
        if sql.startswith("INSERT")
    ]
    requests = [Request(connection=1, sql=sql) for sql in statements]
    return places_of(Recording(format=FORMAT, id="clean", requests=requests, transactions=commits))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("INSERT INTO t VALUES ('it''s', 1)", "insert into t values ('b', -2.5), (NULL, 3)"),
        ("SAVEPOINT sa_savepoint_1", "SAVEPOINT qzkw"),
        ('RELEASE SAVEPOINT "s1403_x1"', 'RELEASE SAVEPOINT "abc"'),
        ("SELECT 1 /* trace=abc */", "SELECT 2 -- again"),
        ("CREATE TEMP TABLE tmp_9f3a61 ()", "CREATE TEMP TABLE tmp_0c77d2 ()"),
        (r"SELECT E'a\'b'", "SELECT 'c'"),
    ],
)
def test_made_up_values_do_not_change_a_name(one, other):
    assert names((1, one)) == names((2, other))


def test_a_commit_is_named_by_its_own_connection_however_threads_interleave():
    a, b = (1, "UPDATE a SET x = 1"), (2, "UPDATE b SET x = 1")
    ordered, raced = names(a, (1, "COMMIT"), b, (2, "COMMIT")), names(a, b, (2, "COMMIT"), (1, "COMMIT"))
    assert (ordered[1], ordered[3]) == (raced[3], raced[2])
    assert ordered[1].statement != ordered[3].statement


def test_a_read_is_tried_again_once_something_has_committed():
    run = places("SELECT a", "SELECT a", "INSERT INTO t", "SELECT a", "SELECT a")
    points, _ = choose(run, run, Options())
    assert {point.place.name.occurrence for point in points if point.place.request.sql == "SELECT a"} == {1, 3}


def test_polls_that_another_clean_run_did_not_make_are_left_out_and_counted():
    points, caveats = choose(places("INSERT INTO t", "SELECT a"), places("INSERT INTO t"), Options())
    assert {point.place.request.sql for point in points} == {"INSERT INTO t"}
    assert "1 request" in caveats[0]


def test_the_budget_never_drops_a_point_at_a_commit_and_all_lifts_it():
    run = places(*(f"INSERT INTO t{number}" for number in range(10)), *(f"SELECT c{number}" for number in range(90)))
    points, [caveat] = choose(run, run, Options())
    # Nine faults at each of 10 commits, and seven at each of 90 reads. The errors at those are all kept.
    assert sum(point.at_a_commit for point in points) == 90
    assert sum(point.fault == "error" for point in points) == 100
    assert len(points) == 180 + MOST_RUNS // 2
    assert caveat.startswith("440 of 720")
    assert len(choose(run, run, Options(exhaustive=True))[0]) == 720


def test_a_request_is_not_dropped_for_looking_like_one_that_led_to_other_work():
    def request(sql):
        return Request(connection=1, sql=sql, answer=Reply(in_transaction=sql not in ("COMMIT", "ROLLBACK")))

    start_up, work = (
        ["BEGIN", "SELECT version()", "ROLLBACK"],
        ["BEGIN", "SELECT version()", "UPDATE t SET n = 1", "COMMIT"],
    )
    commit = Transaction(connection=1, request=9, changes=[Change(table="t", op="update")])
    requests = [request(sql) for sql in (*start_up, *start_up, *work)]
    run = places_of(Recording(format=FORMAT, id="clean", requests=requests, transactions=[commit]))
    points, _ = choose(run, run, Options())
    assert {point.place.name.occurrence for point in points if point.place.request.sql == "BEGIN"} == {1, 3}


def test_the_faults_of_the_layer_above_need_one():
    run = places("INSERT INTO t")

    def faults(above, **options):
        return {point.fault for point in choose(run, run, Options(**options), above)[0]}

    every = ("runs-again", "overlaps", "kills")
    assert faults(every) - faults(()) == {"redeliver", "overlap", "kill", "kill-before"}
    quick = {"drop-reply", "drop-reply-reset", "drop-request", "late-request", "late-commit"}
    assert (faults((), quick=True), faults(every, quick=True)) == (quick, quick | {"redeliver"})
