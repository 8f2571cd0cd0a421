"""Where the proxy writes down one case's traffic."""

import time
from typing import Literal

from indoubt.recording import Event, EventKind, Request


class Tap:
    def __init__(self) -> None:
        self._zero = time.monotonic()
        self.requests: list[Request] = []
        self.events: list[Event] = []
        self.connections = 0

    def start_clock(self) -> None:
        self._zero = time.monotonic()

    def now(self) -> float:
        return round(time.monotonic() - self._zero, 6)

    def note(
        self, lane: Literal["caller", "wire", "server"], kind: EventKind, text: str, connection: int | None = None
    ) -> None:
        self.events.append(Event(at=self.now(), lane=lane, kind=kind, text=text, connection=connection))

    def next_connection(self) -> int:
        self.connections += 1
        return self.connections
