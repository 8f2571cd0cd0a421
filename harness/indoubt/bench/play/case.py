"""Plays one case on a site that is ready, and returns all that was observed."""

import asyncio
import heapq
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from itertools import chain
from operator import attrgetter

from indoubt import recording
from indoubt.bench.cases import Case
from indoubt.bench.play.callers import CALLERS
from indoubt.bench.play.job import Job
from indoubt.bench.play.observer import Observer
from indoubt.bench.play.probes import read_probes
from indoubt.bench.play.provider import Provider
from indoubt.bench.play.reference import ReferenceRun
from indoubt.bench.play.stage import Stage
from indoubt.bench.scenario.fields import Cue
from indoubt.database.site import Site
from indoubt.postgres.server import Server
from indoubt.recording import FORMAT, Change, Recording, Transaction
from indoubt.waiting import task_group


def unplayed(case: Case) -> Recording:
    file = case.file
    return Recording(
        format=FORMAT,
        id=case.id,
        family=file.family,
        title=file.scenario.title,
        digest=case.digest,
        ignore=file.scenario.ignore,
        expected=case.expected,
        twins=case.twins,
    )


async def play_case(
    case: Case,
    server: Server,
    site: Site,
    observers: Sequence[Observer] = (),
    reference: Callable[[], Awaitable[ReferenceRun]] | None = None,
    *,
    on_connection: Callable[[], None] = lambda: None,
) -> Recording:
    """Observers are shown the recording while its database lives, so with them it waits for its `reference`."""
    scenario = case.file.scenario
    async with AsyncExitStack() as stack:
        dsn = site.database.url()
        askers = {observer.name: await stack.enter_async_context(observer.watch(dsn)) for observer in observers}
        if observers:
            await site.disown_new_tables()
        await site.begin(scenario.listen, scenario.ignore)
        provider = None
        if any(step.call for intent in scenario.intents.values() for step in (*intent.sql, *intent.reworded)):
            provider = await stack.enter_async_context(Provider.open(site.tap.now))
        async with task_group() as tasks:
            stage = Stage(case, server, site, tasks, provider, on_connection)
            intents = await _play_intents(stage)
            for session in chain(*stage.pools.values()):
                session.release()
        played = await _record(stage, intents)
        if observers and reference:
            played.reference = (await reference()).reference
        played.live = {name: await ask(played, site.database.url()) for name, ask in askers.items()}
        return played


async def _play_intents(stage: Stage) -> list[recording.Intent]:
    scenario = stage.case.file.scenario
    for name, cues in scenario.gates.items():
        await stage.site.database.shut_gate(name)
        stage.tasks.create_task(_keep_gate(stage, name, cues))
    playing: list[asyncio.Task[recording.Intent]] = []
    settled = 0
    for name, intent in scenario.intents.items():
        job = Job(stage, name, intent, CALLERS[intent.caller or stage.case.caller])
        if intent.start is None and playing:
            await asyncio.wait(playing[settled:])
            settled = len(playing)
        playing.append(stage.tasks.create_task(_play_on_cue(job)))
    await asyncio.wait(playing)
    return [task.result() for task in playing]


async def _play_on_cue(job: Job) -> recording.Intent:
    if job.intent.start:
        await job.stage.cues.wait(job.intent.start)
    return await job.play()


async def _keep_gate(stage: Stage, name: str, cues: Sequence[Cue]) -> None:
    keeper = stage.site.database
    for cue in cues:
        await stage.cues.wait(cue)
    if keeper is await stage.site.authority():  # a gate goes with the server that held it
        stage.site.tap.note("server", f"the gate {name} opens")
        await keeper.open_gate(name)


async def _record(stage: Stage, intents: list[recording.Intent]) -> Recording:
    site = stage.site
    played = unplayed(stage.case)
    played.intents = intents
    played.transactions = list(heapq.merge(await site.finish(), _outside_entries(stage), key=attrgetter("at")))
    played.started, played.seconds, played.utc_offset = site.started, site.tap.now(), time.localtime().tm_gmtoff
    played.requests, played.events = site.tap.requests, site.tap.events
    played.probes = await read_probes(stage)
    if len(intents) == 1:
        intents[0].attempts[-1].probes = played.probes
    played.tables = site.tables(change for commit in played.transactions for change in commit.changes)
    return played


def _outside_entries(stage: Stage) -> list[Transaction]:
    requests = stage.site.tap.requests
    calls = {request.connection: index for index, request in enumerate(requests) if request.kind == "call"}
    entries = []
    for entry in stage.provider.ledger if stage.provider else ():
        index = calls[stage.calls[entry.reference].link.number]
        entries.append(
            Transaction(
                changes=[Change(table=f"provider.{entry.stage}", op="call", new={"body": entry.body})],
                connection=requests[index].connection,
                intent=requests[index].intent,
                attempt=requests[index].attempt,
                request=index,
                at=entry.at,
                outside=True,
            )
        )
    return entries
