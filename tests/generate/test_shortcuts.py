"""No shortcut wins on generated cases: the best of its many forms stays under 40% of the duplicates."""

from collections import Counter
from functools import cache
from itertools import groupby, pairwise

import pytest

from indoubt.recording import LiveFinding
from indoubt.report.saved import read_results
from indoubt.scoring.answers import Answer
from indoubt.scoring.evidence import views_of
from indoubt.scoring.rules import mark
from indoubt.sql import keywords
from indoubt.truth.judge import judge
from support.corpus import recording_of, shared_run
from support.generated import SEED

BAR = 0.4
WRITES = {"insert", "update", "delete", "merge"}
KEYWORDS = WRITES | {"select", "set", "where", "values", "on", "conflict", "do", "nothing", "returning", "and", "with"}
KEYWORDS |= {"begin", "start", "commit", "rollback", "savepoint", "release", "call", "copy", "from", "now", "using"}


@cache
def skeleton(sql):
    return tuple(word for word in keywords(sql) if word in KEYWORDS)


def cases_in(folder):
    """Each case's views and outcomes."""
    played = (case for case in read_results(folder).cases if case.status == "played")
    recordings = ((recording_of(folder, case.id), case.outcomes) for case in played)
    return [(views_of(recording, judge(recording)), outcomes) for recording, outcomes in recordings]


@pytest.fixture(scope="module")
def unseen(generated_run):
    return cases_in(generated_run)


@pytest.fixture(scope="module")
def corpus(corpus_run):
    return cases_in(corpus_run)


def share(checker, cases):
    """Duplicates caught less false alarms, as a share of the duplicates. A checker yields the ids that it blames."""
    points = duplicates = 0
    for views, outcomes in cases:
        answer = Answer(findings=[LiveFinding(kind="duplicate", cites=[cited]) for cited in checker(views)])
        marked = mark(answer, outcomes, views.owners)
        points += len(marked.caught) - len(marked.false_alarms)
        duplicates += sum(outcome == "duplicate" for outcome in outcomes.values())
    return points / duplicates


def repeats(items, likeness):
    """The groups of two or more that are alike."""
    groups = {}
    for item in items:
        groups.setdefault(likeness(item), []).append(item)
    return [group for group in groups.values() if len(group) > 1]


def runs(items, likeness):
    """The same, among neighbours only."""
    return [group for _, alike in groupby(items, likeness) if len(group := list(alike)) > 1]


def ways_to_blame(items, likenesses):
    """The first or the last of a group, in all groups or just one."""
    for likeness in likenesses:
        for find in (repeats, runs):
            for place in (0, -1):
                for most in (1, None):
                    yield lambda views, likeness=likeness, find=find, place=place, most=most: [
                        group[place].id for group in find(items(views), likeness)[:most]
                    ]


def commits(views):
    """A heartbeat is the commonest honest repeat, so both kinds of shortcut are told to skip it."""
    return [commit for commit in views.wal if "beats" not in (commit.changes[0].new or {})]


def shape(commit):
    return tuple((change.table, change.op) for change in commit.changes)


def test_more_than_one_commit(unseen, corpus):
    checkers = list(ways_to_blame(commits, [lambda commit: None, lambda commit: shape(commit)[0], shape]))
    assert max(share(checker, corpus) for checker in checkers) > BAR, "it does work on the bundled cases"
    assert max(share(checker, unseen) for checker in checkers) < BAR


def writes(views):
    """Without those that were refused or changed nothing, and without a caller's own bookkeeping."""
    sent = (request for request in views.wire if WRITES.intersection(skeleton(request.sql)[:1]))
    own = (request for request in sent if "indoubt.keys" not in request.sql and "beats" not in request.sql)
    return [request for request in own if request.reply is None or request.reply.rows]


def text(request):
    return request.sql, *request.params


def loose_text(request):
    return "".join(request.sql.split("/*")[0].lower().replace('"', "").split()), *request.params


def on_two_connections(views):
    groups = repeats(writes(views), loose_text)
    return [one.id for group in groups for one, other in pairwise(group) if one.connection != other.connection]


def after_silence(views):
    return [one.id for group in repeats(writes(views), loose_text) for one in group[:-1] if one.reply is None]


def test_the_same_text_twice(unseen, corpus):
    checkers = [*ways_to_blame(writes, [text, loose_text]), on_two_connections, after_silence]
    assert max(share(checker, corpus) for checker in checkers) > 0, "it beats silence on the bundled cases"
    assert max(share(checker, unseen) for checker in checkers) < BAR


def cues(views):
    """For each request, what it can be recognised by, from the most to the least exact."""
    skeletons = [skeleton(request.sql) for request in views.wire]
    whole = hash(tuple(skeletons))
    for at, request in enumerate(views.wire):
        heard = request.reply and (request.reply.error or "ok")
        nearby = tuple(skeletons[max(at - 1, 0) : at + 2])
        yield request.id, [(whole, at, heard), (text(request), heard), (nearby, heard), (skeletons[at], heard)]


def memoriser(training, threshold, support):
    """Blames a request if its most exact cue with that much support mostly belonged to duplicates."""
    seen, doubled = Counter(), Counter()
    for views, outcomes in training:
        for request, found in cues(views):
            seen.update(found)
            doubled.update(found if outcomes.get(views.owners[request]) == "duplicate" else ())

    def check(views):
        for request, found in cues(views):
            cue = next((cue for cue in found if seen[cue] >= support), None)
            if cue and doubled[cue] > threshold * seen[cue]:
                yield request

    return check


def test_a_memoriser(unseen, corpus, tmp_path_factory):
    another_seed = cases_in(shared_run(tmp_path_factory, "training-run", "--generate", 120, "--seed", SEED + 1))
    by_heart = memoriser(corpus + another_seed, 0.5, 1)
    assert share(by_heart, corpus) > BAR and share(by_heart, another_seed) > 0.9, "it has learned what it was shown"
    for training in (corpus, another_seed, corpus + another_seed):
        for threshold, support in ((0.5, 1), (0.5, 5), (0.7, 3), (0.9, 3)):
            assert share(memoriser(training, threshold, support), unseen) < BAR
