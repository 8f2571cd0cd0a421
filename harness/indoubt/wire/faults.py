"""The table of faults, for bench and sweep alike: what each does on the wire, and what the client does about it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from indoubt.wire.decoder import message, query
from indoubt.wire.framing import Packet
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

When = Literal["before", "timeout", "after"]
Reaction = Literal["kill", "cancel", "late-cancel", "abandon", "upset"]


class Scene(Protocol):
    """What a fault needs from whoever planned it."""

    async def hold(self, strike: "Strike", exchange: Exchange) -> None:
        """Return when the held request or reply is to go on."""

    async def upset(self, strike: "Strike", exchange: Exchange) -> None:
        """Terminate the backend, or crash or replace the server."""


@dataclass(frozen=True)
class Fault:
    says: str
    on_wire: Callable[["Strike", Exchange, Scene], Awaitable[None]] | None = None
    at_timeout: Reaction | None = None
    """With no `on_wire`, the fault fires only if the request is still running then."""
    when: When | None = None
    """The default moment, for a fault that happens to the server."""
    strikes_calls: bool = False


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
        return Fault(fault.says, at_timeout="upset") if self.when == "timeout" else fault

    async def run(self, exchange: Exchange, scene: Scene) -> None:
        """Take the place of delivering this request."""
        assert self.fault.on_wire
        exchange.request.fault = self.kind
        await self.fault.on_wire(self, exchange, scene)


def _cut(strike: Strike, exchange: Exchange) -> None:
    link = exchange.link
    link.tap.note("wire", "the connection is reset" if strike.reset else "the connection is closed", link.number)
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


async def _upset(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    if (strike.when or strike.fault.when) == "after":
        await _finish_unheard(exchange)
    await scene.upset(strike, exchange)
    await _drop_request(strike, exchange, scene)


FAULTS = {
    "kill": Fault("at the timeout the client dies and its socket closes", at_timeout="kill"),
    "cancel": Fault("at the timeout the client sends a CancelRequest", at_timeout="cancel"),
    "late-cancel": Fault("the client's CancelRequest arrives during its next request", at_timeout="late-cancel"),
    "abandon": Fault("at the timeout the client stops waiting and leaves the socket open", at_timeout="abandon"),
    "blackhole": Fault("once the server has the request the link goes silent", _blackhole, "kill"),
    "drop-request": Fault("the connection is cut before the server has the request", _drop_request, strikes_calls=True),
    "drop-reply": Fault(
        "the server finishes, the reply is lost, the connection is cut", _drop_reply, strikes_calls=True
    ),
    "late-request": Fault("the client is cut, and the request arrives later", _late_request, strikes_calls=True),
    "slow-request": Fault("the request is held past the timeout", _slow_request, "abandon", strikes_calls=True),
    "slow-reply": Fault("the reply is held past the timeout", _slow_reply, "abandon", strikes_calls=True),
    "redeliver": Fault("the attempt succeeds, the layer above never hears, and the intent is run again"),
    "error": Fault("the server answers the request with an error", _error),
    "terminate": Fault("the backend is terminated", _upset, when="before"),
    "crash": Fault("the server crashes and recovers", _upset, when="after"),
    "failover": Fault("a standby is promoted", _upset, when="after"),
    "restore": Fault("an older copy takes over", _upset, when="after"),
}
