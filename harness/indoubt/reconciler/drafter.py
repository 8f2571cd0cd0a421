"""Lists the drafts that start at a step, by carrying an attempt on and by adding retries."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import accumulate, count

from indoubt.reconciler import costs
from indoubt.reconciler.draft import Claim, Draft, exceeds, key_of
from indoubt.reconciler.steps import Step

_ODD_DRAFTS = 24
"""How many extensions with any cost are tried from one step."""
_DEAREST = 10.0
_NEAREST = 3
"""How many later steps that share a clue are tried as the retry."""


class Drafter:
    def __init__(self, steps: Sequence[Step], claims: Sequence[Claim]) -> None:
        self._steps, self._claims = steps, claims
        self._writes_before = [0, *accumulate(step.role == "write" for step in steps)]
        self._seekers: dict[Hashable, list[int]] = defaultdict(list)
        self._on_connection: dict[int, list[int]] = defaultdict(list)
        self._last_with = {step.key: step.number for step in steps}
        self._acts = [step.number for step in steps if step.role != "answer"]
        for step in steps:
            for clue in step.seeks:
                self._seekers[clue].append(step.number)
            if step.role != "answer":
                self._on_connection[step.episode.opener.connection].append(step.number)

    def drafts(self, first: Step) -> Iterator[Draft]:
        """Those that start at this step, the cheapest first."""
        order = count()
        heap = [(0.0, next(order), False, Draft(((first,),), 0.0, first.made, first.made))]
        odd = 0
        while heap and odd < _ODD_DRAFTS:
            _, _, is_odd, draft = heappop(heap)
            odd += is_odd
            yield draft._replace(cost=draft.cost + self._cost_of_stopping(draft))
            if draft.last.role == "answer" and not draft.last.key:
                continue  # a plain read can only end an intent
            for longer in (*self._continued(draft), *self._retried(draft)):
                if longer.cost <= _DEAREST:
                    heappush(heap, (longer.cost, next(order), longer.cost > draft.cost, longer))

    def _cost_of_stopping(self, draft: Draft) -> float:
        steps = draft.steps
        latest = {key_of(attempt): attempt[-1] for attempt in draft.attempts}
        leaves_its_key = any(
            key and step.ending != "done" and self._last_with[key] > step.number for key, step in latest.items()
        )
        only_reads = all(step.role == "answer" and not step.key for step in steps)
        return (
            costs.SPLIT_KEY * leaves_its_key
            + costs.ONLY_READS * only_reads
            + costs.STOPPED_SHORT * _stopped_short(draft)
        )

    def _continued(self, draft: Draft) -> Iterator[Draft]:
        last = draft.last
        if last.ending != "done":
            return
        roomy = [claim.changes for claim in self._claims if not exceeds(draft.once, claim.changes)]
        is_full = not any(exceeds(changes, draft.once) for changes in roomy)
        own = self._after(last, self._on_connection[last.episode.opener.connection], 1)
        for step in dict.fromkeys([*own, *self._after(last, self._acts, 1)]):
            # An outside call has a connection of its own.
            stays = step in own or "call" in (step.episode.opener.kind, last.episode.opener.kind)
            cost = costs.MOVED * (not stays) + self._gap(last, step) + costs.WENT_ON * (last.role == "answer")
            said_twice = step.role == "write" and any(step.episode.gist == s.episode.gist for s in draft.attempts[-1])
            is_resent = any(step.repeats(each) for attempt in draft.attempts[:-1] for each in attempt)
            if step.role == "write" and (said_twice or not is_resent):
                cost += costs.OVERFULL * is_full + costs.SAID_TWICE * said_twice
                cost += costs.NEW_KEY * (step.key not in (None, key_of(draft.steps)))
            if roomy or is_resent or not step.made:
                yield draft.extended(step, cost, is_retry=False)

    def _retried(self, draft: Draft) -> Iterator[Draft]:
        last, steps = draft.last, draft.steps
        writes = [step for step in steps if step.role == "write"]
        key = key_of(steps)
        links: dict[Step, float] = {}
        if last.ending != "done":
            for step in self._after(last, self._acts, 1):
                links[step] = costs.UNRELATED if writes and step.role == "write" else costs.REWORDED
        for target in dict.fromkeys([*steps[:1], *writes[:1], *writes[-1:], last]):
            midway = target in writes[1:] and target.ending == "done"
            for clue in target.offers.keys() & self._seekers.keys():
                cost = target.offers[clue]
                for step in self._after(last, self._seekers[clue], _NEAREST):
                    link = max(cost, step.seeks[clue]) + costs.STARTED_MIDWAY * (midway and step.role == "write")
                    links[step] = min(link, links.get(step, link))
        for step, link in sorted(links.items(), key=lambda item: item[0].number):
            if last.ending == "done":
                if link >= costs.SAME_TABLE or (step.role == "answer" and link):
                    continue
                is_recognised = (key and step.key == key) or (not link and step.episode.fate == "rolled back")
                link += costs.RECOGNISED if is_recognised else costs.REDELIVERED
            elif sum(attempt[-1].ending != "done" for attempt in draft.attempts) > 1:
                link += costs.FAULTED_AGAIN
            if step.role == "write" and writes and bool(step.key) != bool(writes[0].key):
                link += costs.OTHER_HABITS
            yield draft.extended(step, link + self._gap(last, step), is_retry=True)

    def _after(self, step: Step, numbers: list[int], most: int) -> list[Step]:
        start = bisect_right(numbers, step.number)
        return [self._steps[number] for number in numbers[start : start + most]]

    def _gap(self, step: Step, later: Step) -> float:
        between = self._writes_before[later.number] - self._writes_before[step.number + 1]
        return costs.INTERLEAVED + costs.PER_WRITE_BETWEEN * min(between, 10) if between else 0.0


def _stopped_short(draft: Draft) -> bool:
    *earlier, final = draft.attempts
    if not earlier or draft.last.ending != "done" or draft.last.role != "write":
        return False
    cut = next((step for step in reversed(earlier[-1]) if step.tables), None)
    return cut is not None and all(step.link_to(cut) > costs.SAME_TABLE for step in final)
