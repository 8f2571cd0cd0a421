"""What `play` needs from a checker that watches the live database."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from indoubt.recording import LiveAnswer, Recording


class Observer(Protocol):
    @property
    def name(self) -> str: ...

    def watch(self, dsn: str) -> AbstractAsyncContextManager[Callable[[Recording, str], Awaitable[LiveAnswer]]]:
        """Entered after the set-up. What it yields is called once the case has settled, with the DSN by then."""
