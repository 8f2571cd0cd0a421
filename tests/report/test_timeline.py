from indoubt.recording import Answer, Event, Reply
from indoubt.report.case import timeline_table
from indoubt.report.timeline import describe_reply, timeline
from indoubt.truth.judge import judge
from support.histories import Credit, credited, decoy, doubled, history, honest

THERE, BACK = ("caller", "server"), ("server", "caller")


def drawn(recording):
    return [(step.kind, step.arrow or step.lane) for step in timeline(recording)]


def test_it_shows_what_was_lost_and_each_commit():
    story = history(Credit("pay", "lost request", "lost reply", "ok"), events=[Event(at=0.5, lane="wire", text="cut")])
    assert drawn(story) == [
        *[("request", ("caller", "wire")), ("lost-request", "wire"), ("event", "wire")],
        *[("request", THERE), ("commit", "server"), ("lost-reply", ("server", "wire"))],
        *[("request", THERE), ("commit", "server"), ("reply", BACK)],
    ]
    assert timeline(story)[-2].details == ("update accounts[id=1] balance: 600 -> 700",)


def test_only_a_commit_too_many_is_marked():
    def commits(story):
        return [step.text for step in timeline(story, truths=judge(story)) if step.kind == "commit"]

    assert commits(doubled()) == ["COMMIT", "COMMIT again"]
    assert commits(history(Credit("a", "ok"), Credit("b", "ok"))) == ["COMMIT", "COMMIT"]
    twice_meant = history(Credit("pay", "lost reply", "lost reply", "ok"))
    twice_meant.references[0].transactions[0].changes.append(credited(600))
    assert commits(twice_meant) == ["COMMIT", "COMMIT", "COMMIT again"]


def test_a_late_request_reaches_the_server_after_its_retry():
    story = doubled()
    late = story.requests[0]
    late.fault, late.delivered, late.finished, story.transactions[0].at = "late-request", 2.0, 2.5, 2.25
    late.held = "request"
    assert drawn(story) == [
        *[("request", ("caller", "wire")), ("held", "wire")],
        *[("request", THERE), ("commit", "server"), ("reply", BACK)],
        *[("released", ("wire", "server")), ("commit", "server"), ("lost-reply", ("server", "wire"))],
    ]
    assert "the held request goes on [pay, attempt 1]" in [row[-1] for row in timeline_table(timeline(story)).rows]


def test_a_held_reply_waits_on_the_wire():
    story = honest()
    slow = story.requests[0]
    slow.fault, slow.held, slow.replied = "slow-reply", "reply", 3.0
    assert drawn(story)[2:] == [("held", ("server", "wire")), ("reply", ("wire", "caller"))]


def test_no_reply_is_drawn_where_the_server_neither_answered_nor_committed():
    story = decoy()
    story.requests[0].delivered = 0.1
    assert drawn(story)[:2] == [("request", THERE), ("lost-reply", "wire")]


def test_a_destroyed_commit_is_shown_when_made_and_when_destroyed():
    story = honest()
    commit = story.transactions[0]
    commit.survived, commit.destroyed, commit.changes = False, 2.0, []
    assert [(step.at, step.text) for step in timeline(story)[1:]] == [
        (0.25, "COMMIT, later destroyed"),
        (0.5, "reply: UPDATE 1"),
        (2.0, "the commit made at 0.250 is destroyed"),
    ]


def test_an_outside_call_has_its_own_lane():
    story = honest()
    story.requests[0].kind, story.transactions[0].outside = "call", True
    assert drawn(story) == [("request", ("caller", "outside")), ("commit", "outside"), ("reply", ("outside", "caller"))]


def test_answers_and_the_unresolved_record_are_the_callers():
    story = history(Credit("pay", "lost reply", reported="unknown"))
    story.intents[0].answers = [Answer(at=1.0, said="unknown", before_attempt=2)]
    story.intents[0].unresolved = {"why": "it may still commit"}
    assert [row[2:] for row in timeline_table(timeline(story)).rows[-2:]] == [
        ["caller", "", "answer after attempt 1: unknown [pay]"],
        ["caller", "", "leaves an unresolved record [pay]\nwhy: it may still commit"],
    ]


def test_a_reply_shows_a_lone_value_and_a_warning():
    assert describe_reply(Reply(tag="SELECT 1", values=[["absent"]])) == "SELECT 1, value absent"
    assert describe_reply(Reply(tag="SELECT 1", values=[["a", "b"]])) == "SELECT 1"
    assert describe_reply(Reply(tag="COMMIT", message="not replicated")) == "COMMIT, with a warning: not replicated"
