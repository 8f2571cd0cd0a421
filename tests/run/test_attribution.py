from indoubt.recording import Change, Reply, Request
from indoubt.run.attribution import Commit, Fence, Notification, attribute

ROW = Change(table="t", op="insert", new={})
PING = Change(table="ping", op="notify", new={})


def request(connection, intent, attempt=1, sql="", error=None):
    return Request(connection=connection, sql=sql, intent=intent, attempt=attempt, answer=Reply(error=error))


def fence(origin, lsn, connection, request, heard=0):
    return Fence(origin, lsn, connection, pid=connection, request=request, notifications=heard)


def senders(commits, fences, requests, notifications=()):
    found = attribute(commits, notifications, fences, requests)
    return [(t.intent, t.attempt, t.request, len(t.changes)) for _, t in found]


def test_a_transaction_belongs_to_whoever_sent_its_first_write():
    requests = [request(1, "opened"), request(1, "wrote"), request(1, "committed")]
    fences = [fence(1, 10, 1, 0), fence(1, 10, 1, 1), fence(1, 20, 1, 2), fence(1, 30, 1, 0)]
    assert senders([Commit(1, 10, 30, 1, [ROW])], fences, requests) == [("wrote", 1, 2, 1)]


def test_an_origin_that_is_used_again_names_each_connection_in_turn():
    requests = [request(1, "it", 1), request(2, "it", 2)]
    commits = [Commit(1, 10, 20, 1, [ROW]), Commit(2, 20, 30, 1, [ROW])]
    assert senders(commits, [fence(1, 10, 1, 0), fence(1, 20, 2, 1)], requests) == [("it", 1, 0, 1), ("it", 2, 1, 1)]


def test_a_commit_with_no_origin_of_ours_is_nobodys():
    assert senders([Commit(1, 10, 20, 0, [ROW])], [fence(1, 5, 1, 0)], [request(1, "it")]) == []


def test_a_two_phase_commit_belongs_to_whoever_prepared_it():
    requests = [
        request(1, "writer"),
        request(1, "writer", sql="PREPARE TRANSACTION 'g'"),
        request(2, "clasher", sql="PREPARE TRANSACTION 'g'", error="42710"),
        request(3, "recovery", sql="commit prepared 'g'"),
    ]
    fences = [fence(1, 10, 1, 0), fence(1, 20, 1, 1), fence(2, 30, 2, 2), fence(3, 40, 3, 3)]
    assert senders([Commit(1, 10, 50, 3, [ROW])], fences, requests) == [("writer", 1, 3, 1)]


def test_a_notify_joins_its_requests_commit_or_stands_alone():
    requests = [request(1, "writes"), request(1, "only notifies")]
    fences = [fence(1, 10, 1, 0), fence(1, 20, 1, 1, heard=2)]
    heard = [Notification(1, PING)] * 3
    found = senders([Commit(1, 10, 20, 1, [ROW])], fences, requests, heard)
    assert found == [("writes", 1, 0, 3), ("only notifies", 1, 1, 1)]
