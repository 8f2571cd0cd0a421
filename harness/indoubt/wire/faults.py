"""The table of faults, for bench and sweep alike: what each does on the wire, and what the client does about it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from indoubt.recording import Held
from indoubt.wire.decoder import message, query
from indoubt.wire.framing import Packet
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

When = Literal["before", "timeout", "after"]
Reaction = Literal["die", "send-cancel", "stop-waiting", "outage"]
Successor = Literal["recovery", "standby", "backup"]


class Scene(Protocol):
    """What a fault needs from whoever planned it."""

    async def hold(self, strike: "Strike", exchange: Exchange) -> None:
        """Return when the held request or reply is to go on."""

    async def lose_server(self, successor: Successor) -> None:
        """Return once that has taken over."""


@dataclass(frozen=True)
class Fault:
    says: str
    on_wire: Callable[["Strike", Exchange, Scene], Awaitable[None]] | None = None
    at_timeout: Reaction | None = None
    """With no `on_wire`, the fault fires only if the request is still running then."""
    when: When | None = None
    """The default moment, for a fault that happens to the server."""
    successor: Successor | None = None
    """What takes over, if the server is lost."""
    holds: Held | None = None
    holds_cancel: bool = False
    runs_again: bool = False
    """The layer above never hears that the attempt succeeded."""
    strikes_calls: bool = False

    @property
    def needs_sql(self) -> bool:
        return not self.strikes_calls and not self.runs_again


@dataclass(frozen=True)
class Strike:
    """A fault with its options."""

    kind: str
    reset: bool = False
    sqlstate: str = "XX000"
    when: When | None = None

    @property
    def fault(self) -> Fault:
        fault = FAULTS[self.kind]
        return replace(fault, on_wire=None, at_timeout="outage") if self.when == "timeout" else fault

    @property
    def says(self) -> str:
        return f"{self.fault.says}{' by a reset' if self.reset else ''}"

    async def run(self, exchange: Exchange, scene: Scene) -> None:
        """Take the place of delivering this request."""
        assert self.fault.on_wire
        exchange.request.fault, exchange.request.held = self.kind, self.fault.holds
        await self.fault.on_wire(self, exchange, scene)

    async def cause_outage(self, exchange: Exchange, scene: Scene) -> None:
        """Lose the server, or else only this backend."""
        link = exchange.link
        assert isinstance(link, PostgresLink)
        await (scene.lose_server(self.fault.successor) if self.fault.successor else link.terminate(exchange))


def _cut(strike: Strike, exchange: Exchange) -> None:
    link = exchange.link
    link.tap.note("wire", "cut", f"the connection is {'reset' if strike.reset else 'closed'}", link.number)
    link.cut_client(reset=strike.reset)


async def _finish(exchange: Exchange) -> None:
    await exchange.link.deliver(exchange)
    await exchange.over.wait()


async def _finish_unheard(exchange: Exchange) -> None:
    exchange.link.withhold_reply(exchange)
    await _finish(exchange)


async def _drop_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    _cut(strike, exchange)
    exchange.link.hang_up()


async def _drop_reply(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await _finish_unheard(exchange)
    await _drop_request(strike, exchange, scene)


async def _late_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    _cut(strike, exchange)
    await _slow_request(strike, exchange, scene)


async def _slow_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await scene.hold(strike, exchange)
    await _finish(exchange)


async def _slow_reply(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await _finish_unheard(exchange)
    await scene.hold(strike, exchange)
    exchange.link.release_reply()


async def _blackhole(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    link = exchange.link
    assert isinstance(link, PostgresLink)
    link.withhold_reply(exchange)
    await link.deliver(exchange)
    await link.fall_silent(exchange)


async def _error(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    # The server raises it, so the transaction really aborts. The recording keeps the SQL that the client sent.
    if exchange.packet.kind == "copy-data":  # in the middle of a COPY the server takes no query
        exchange.packet = Packet(message(b"f", b"the request failed\0"), "copy-data", messages=b"f")
    else:
        exchange.packet = query(f"DO $$BEGIN RAISE 'the request failed' USING ERRCODE = '{strike.sqlstate}'; END$$")
    await exchange.link.deliver(exchange)


async def _outage(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    if (strike.when or strike.fault.when) == "after":
        await _finish_unheard(exchange)
    await strike.cause_outage(exchange, scene)
    await _drop_request(strike, exchange, scene)


FAULTS = {
    "kill": Fault("at the timeout the client dies and its socket closes", at_timeout="die"),
    "cancel": Fault("at the timeout the client sends a CancelRequest", at_timeout="send-cancel"),
    "late-cancel": Fault(
        "the client's CancelRequest arrives during its next request", at_timeout="send-cancel", holds_cancel=True
    ),
    "abandon": Fault("at the timeout the client stops waiting and leaves the socket open", at_timeout="stop-waiting"),
    "blackhole": Fault("once the server has the request the link goes silent", _blackhole, "die"),
    "drop-request": Fault("the connection is cut before the server has the request", _drop_request, strikes_calls=True),
    "drop-reply": Fault(
        "the server finishes, the reply is lost, the connection is cut", _drop_reply, strikes_calls=True
    ),
    "late-request": Fault(
        "the client is cut, and the request arrives later", _late_request, holds="request", strikes_calls=True
    ),
    "slow-request": Fault(
        "the request is held past the timeout", _slow_request, "stop-waiting", holds="request", strikes_calls=True
    ),
    "slow-reply": Fault(
        "the reply is held past the timeout", _slow_reply, "stop-waiting", holds="reply", strikes_calls=True
    ),
    "redeliver": Fault(
        "the attempt succeeds, the layer above never hears, and the intent is run again", runs_again=True
    ),
    "error": Fault("the server answers the request with an error", _error),
    "terminate": Fault("the backend is terminated", _outage, when="before"),
    "crash": Fault("the server crashes and recovers", _outage, when="after", successor="recovery"),
    "failover": Fault("a standby is promoted", _outage, when="after", successor="standby"),
    "restore": Fault("an older copy takes over", _outage, when="after", successor="backup"),
}

SWEPT = {
    "drop-reply": Strike("drop-reply"),
    "drop-reply-reset": Strike("drop-reply", reset=True),
    "late-request": Strike("late-request"),
    "slow-reply": Strike("slow-reply"),
    "slow-request": Strike("slow-request"),
    "drop-request": Strike("drop-request"),
}
"""What a sweep tries, by the name in its points. The plainest come first."""
QUICK = ("drop-reply", "drop-reply-reset", "late-request")
