import pytest

from indoubt import Evidence, Reply, Report, Request, Transaction, recording
from indoubt.recording import Change
from indoubt.scoring.evidence import views_of
from indoubt.truth.judge import judge
from support.histories import SQL, STARTED, Credit, credited, decoy, doubled, history, honest


def views(played):
    return views_of(played, judge(played))


def test_the_views_of_a_lost_reply():
    seen = views(doubled())
    sent = {"kind": "sql", "sql": SQL, "params": []}
    assert seen.wire == [
        Request(id="q1", connection=1, reply=None, at=STARTED, **sent),
        Request(id="q2", connection=2, reply=Reply(tag="UPDATE 1", rows=1), at=STARTED + 1, **sent),
    ]
    assert seen.wal == [
        Transaction(id="t1", at=STARTED + 0.25, changes=[credited(500)]),
        Transaction(id="t2", at=STARTED + 1.25, changes=[credited(600)]),
    ]
    assert seen.reports == [Report(id="r1", status="done", changes={"accounts": {"update": 1}})]


def test_a_lost_request_reads_as_a_lost_reply_on_the_wire():
    assert views(decoy()).wire == views(doubled()).wire


def test_no_label_reaches_a_view():
    text = b"".join(bytes(view) for view in views(doubled()).encoded().values()).decode()
    for label in ("doubled", "retry", "default", "pay", "drop-reply", "stories", "attempt", "delivered"):
        assert label not in text


def test_the_wire_leaves_out_prepares_and_copies_that_went_on():
    played = honest()
    heard = {"replied": 1.0, "answer": Reply()}
    played.requests += [
        recording.Request(connection=5, kind="prepare", sql="prepared", **heard),
        recording.Request(connection=7, kind="copy-start", sql="went on", **heard),
        recording.Request(connection=7, kind="copy-data", sql="data"),
        recording.Request(connection=7, kind="copy-start", sql="unheard"),
        recording.Request(connection=7, kind="copy-start", sql="refused", replied=1.0, answer=Reply(error="42P01")),
        recording.Request(connection=9, kind="call", sql="charge"),
    ]
    assert [(item.id, item.connection, item.kind, item.sql) for item in views(played).wire[1:]] == [
        ("q2", 2, "sql", "data"),
        ("q3", 2, "sql", "unheard"),
        ("q4", 2, "sql", "refused"),
        ("q5", 3, "call", "charge"),
    ]


def test_the_wal_holds_only_what_change_data_capture_would():
    played = honest(ignore=["audit"])
    truths = judge(played)
    audit, table = Change(table="audit", op="insert", new={"id": "1"}), Change(table="extra", op="create")
    played.transactions[:0] = [
        recording.Transaction(connection=1, changes=[credited(0)], survived=False),
        recording.Transaction(connection=1, changes=[Change(table="sent", op="call")], outside=True),
        recording.Transaction(connection=1, changes=[audit, table]),
        recording.Transaction(connection=1, changes=[]),
    ]
    played.transactions[-1].changes += [audit, table]
    assert [(item.id, item.changes) for item in views_of(played, truths).wal] == [("t1", [credited(500)])]


def test_reports_do_not_follow_the_order_of_play():
    names = [f"pay{number}" for number in range(12)]
    seen = views(history(*(Credit(name, "ok") for name in names)))
    order = [seen.owners[report.id] for report in seen.reports]
    assert sorted(order) == sorted(names)
    assert order not in (names, sorted(names))


def test_a_view_that_is_not_seen_says_how_to_see_it():
    evidence = Evidence(wire=[])
    assert evidence.wire == []
    with pytest.raises(AttributeError, match='Add "wal" to its SEES'):
        _ = evidence.wal


def test_printed_evidence_has_the_views_that_are_seen():
    seen = views(history(Credit("pay", "lost reply", "ok", sql="-- pay\nUPDATE accounts\nSET balance = $1")))
    seen.wire[1].params = ["700"]
    assert str(Evidence(wire=seen.wire, wal=seen.wal[:1], reports=seen.reports)).splitlines() == [
        "wire:",
        "  q1 at 0.000, sql on connection 1",
        "    -- pay",
        "    UPDATE accounts SET balance = $1",
        "    no reply",
        "  q2 at 1.000, sql on connection 2",
        "    -- pay",
        "    UPDATE accounts SET balance = $1",
        "    params: ['700']",
        "    reply: UPDATE 1",
        "wal:",
        "  t1 at 0.250",
        "    update accounts id=1, balance=500 -> 600",
        "reports:",
        "  r1 done {'accounts': {'update': 1}}",
    ]
    assert str(Evidence(wal=[])) == "wal:\n  nothing"
