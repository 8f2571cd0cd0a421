"""The subject of a case's run: its intents, played by their callers."""

import asyncio
import heapq
from collections.abc import Sequence
from contextlib import AsyncExitStack
from itertools import chain
from operator import attrgetter

from indoubt import recording
from indoubt.bench.play.callers import CALLERS
from indoubt.bench.play.job import Job
from indoubt.bench.play.observer import Observer
from indoubt.bench.play.probes import read_probes
from indoubt.bench.play.provider import Provider
from indoubt.bench.play.stage import Stage
from indoubt.bench.scenario.case import Case
from indoubt.bench.scenario.fields import Cue
from indoubt.postgres.server import Server
from indoubt.recording import FORMAT, Change, Recording, Reference, Transaction
from indoubt.run.run import Run
from indoubt.truth.scope import Scope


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
    case: Case, server: Server, run: Run, observers: Sequence[Observer] = (), references: Sequence[Reference] = ()
) -> Recording:
    """Observers are shown the recording while its database lives, and need the `references` for that."""
    scenario, played = case.file.scenario, unplayed(case)
    async with AsyncExitStack() as stack:
        askers = {each.name: await stack.enter_async_context(each.watch(run.database.url())) for each in observers}
        if observers:
            await run.disown_new_tables()
        provider = None
        if any(step.call for intent in scenario.intents.values() for step in (*intent.sql, *intent.reworded)):
            provider = await stack.enter_async_context(Provider.open(run.tap.now))
        stage, counts = Stage(case, server, run, provider), Scope(scenario.ignore).counts
        await run.record(
            played, lambda: _play_intents(stage), listen=scenario.listen, counts=counts, patience=scenario.deadline
        )
        played.transactions = list(heapq.merge(played.transactions, _outside_entries(stage), key=attrgetter("at")))
        played.probes, played.references = await read_probes(stage), list(references)
        if len(played.intents) == 1:
            played.intents[0].attempts[-1].probes = played.probes
        played.live = {name: await ask(played, run.database.url()) for name, ask in askers.items()}
        return played


async def _play_intents(stage: Stage) -> list[recording.Intent]:
    scenario = stage.case.file.scenario
    for name, cues in scenario.gates.items():
        await stage.run.database.shut_gate(name)
        stage.run.tasks.create_task(_keep_gate(stage, name, cues))
    playing: list[asyncio.Task[recording.Intent]] = []
    settled = 0
    for name, intent in scenario.intents.items():
        job = Job(stage, name, intent, CALLERS[intent.caller or stage.case.caller])
        if intent.start is None and playing:
            await asyncio.wait(playing[settled:])
            settled = len(playing)
        playing.append(stage.run.tasks.create_task(_play_on_cue(job)))
    await asyncio.wait(playing)
    for session in chain(*stage.pools.values()):
        session.release()
        await session.ended.wait()
    return [task.result() for task in playing]


async def _play_on_cue(job: Job) -> recording.Intent:
    if job.intent.start:
        await job.stage.cues.wait(job.intent.start)
    return await job.play()


async def _keep_gate(stage: Stage, name: str, cues: Sequence[Cue]) -> None:
    keeper = stage.run.database
    for cue in cues:
        await stage.cues.wait(cue)
    if keeper is await stage.run.servers.authority():  # a gate goes with the server that held it
        stage.run.tap.note("server", "intervention", f"the gate {name} opens")
        await keeper.open_gate(name)


def _outside_entries(stage: Stage) -> list[Transaction]:
    requests = stage.run.tap.requests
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
