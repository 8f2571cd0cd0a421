"""Decides when a client's patience has run out, by the server's clock, and notices when the harness was too late."""

import asyncio
from typing import Literal

from indoubt.errors import OutOfOrder
from indoubt.run.upstream import database_of
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

Patience = float | Literal["blocked"]

_LEEWAY = 0.15  # seconds that a strike may be late, or half the timeout if that is more
_STATEMENT_TIMEOUT = "canceling statement due to statement timeout"


async def outlasts(exchange: Exchange, patience: Patience) -> bool:
    """True once the server has been at this request for that long. False if it finishes first."""
    link = exchange.link
    assert isinstance(link, PostgresLink)
    await exchange.delivered.wait()
    if patience == "blocked":
        return await link.when(lambda backend: backend.blocked, exchange) is not None
    await asyncio.sleep(patience)
    backend = await link.when(lambda backend: backend.active and backend.elapsed >= patience, exchange)
    if backend is None:
        return False
    late = backend.elapsed + database_of(link).activity.age() - patience
    if late > max(_LEEWAY, patience / 2) and not backend.blocked:
        raise OutOfOrder(f"the {patience:g} s timeout was acted on {late:.2f} s late")
    return True


async def waits_in_vain(exchange: Exchange, patience: Patience) -> None:
    """For a request or reply that a fault has stopped. No answer can come, so only the clock matters."""
    if patience != "blocked":
        await asyncio.sleep(patience)
    elif exchange.request.held in (None, "reply") and isinstance(exchange.link, PostgresLink):
        await outlasts(exchange, patience)


async def check_not_missed(exchange: Exchange, patience: Patience) -> None:
    """For a request that was answered before its timeout was acted on."""
    link, request = exchange.link, exchange.request
    assert isinstance(link, PostgresLink)
    if patience == "blocked" or (request.finished or 0) - (request.delivered or 0) < patience:
        return
    if request.answer and request.answer.message == _STATEMENT_TIMEOUT and _server_is_less_patient(link, patience):
        return
    backend = await database_of(link).activity.when(link.pid, lambda backend: True)
    if backend and backend.elapsed >= patience:
        raise OutOfOrder(f"the request finished before the {patience:g} s timeout could be acted on")


def check_not_premature(link: PostgresLink, patience: Patience, log: list[str]) -> None:
    """For a request that was struck at its timeout. The server's own, if shorter, should have come first."""
    if _server_is_less_patient(link, patience) and any(line.endswith(_STATEMENT_TIMEOUT) for line in log):
        raise OutOfOrder("the client's timeout came before the server's shorter statement_timeout")


def _server_is_less_patient(link: PostgresLink, patience: Patience) -> bool:
    return patience != "blocked" and 0 < link.statement_timeout < patience
