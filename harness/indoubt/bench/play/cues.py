"""What has been observed of a case's intents, for gates, starts and retries to wait on."""

import asyncio
from collections import defaultdict

from indoubt.bench.scenario.fields import Cue
from indoubt.waiting import first


class Cues:
    def __init__(self) -> None:
        self._seen: dict[Cue, asyncio.Event] = defaultdict(asyncio.Event)

    def note(self, intent: str, what: str, attempt: int = 1) -> None:
        self._seen[Cue(intent, what, attempt)].set()

    async def wait(self, cue: Cue) -> None:
        """Not every caller gets as far as every cue, so a missing one counts once its intent has reported."""
        if cue.what in ("reported", "settled"):
            await self._seen[cue._replace(attempt=1)].wait()
        else:
            await first(self._seen[cue].wait(), self._seen[Cue(cue.intent, "reported")].wait())
