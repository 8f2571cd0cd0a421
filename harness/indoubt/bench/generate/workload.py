"""Makes up what is meant: a schema and its intents, before any caller or fault is chosen."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from indoubt.bench.generate.schema import ROWS, Schema, make_schema
from indoubt.bench.generate.spelling import DRIVERS, Driver, Script, Style, script
from indoubt.bench.generate.writes import Write, make_write
from indoubt.recording import Op

FEWEST_INTENTS, MOST_INTENTS = 3, 12


@dataclass(frozen=True)
class Action:
    """One intent of the application."""

    writes: list[Write]
    driver: Driver
    style: Style
    in_transaction: bool
    origin: int
    """An honest repeat has the origin of the action that it repeats."""

    @property
    def script(self) -> Script:
        return script(self.writes, self.driver, self.style, in_transaction=self.in_transaction)

    @property
    def changes(self) -> Counter[tuple[str, Op]]:
        return sum((write.changes for write in self.writes), Counter())

    @property
    def tables(self) -> set[str]:
        return {table for table, _ in self.changes}

    def reworded(self, chance: Random) -> "Action":
        if self.writes[0].has_made_up_values:
            return replace(self, writes=[write.afresh(chance) for write in self.writes])
        return replace(self, style=self.style.reworded(chance))


@dataclass(frozen=True)
class Workload:
    schema: Schema
    intents: list[Action | str]
    """In order. Text is the statement of a background writer."""


def make_workload(chance: Random, slot: int) -> Workload:
    schema = make_schema(chance, slot)
    rows = iter(chance.sample(range(1, ROWS + 1), ROWS))
    size = min(chance.choices(range(FEWEST_INTENTS, MOST_INTENTS + 1), k=2))  # small cases are cheaper
    beats = chance.randint(0, size // 3) if size > FEWEST_INTENTS else 0
    drivers = chance.sample([*DRIVERS.values()], 2)
    actions: list[Action] = []
    while len(actions) < size - beats:
        origin, luck = len(actions), chance.random()
        repeatable = [each for each in actions if all(write.can_be_meant_twice for write in each.writes)]
        if repeatable and luck < 0.35:
            model = chance.choice(repeatable)
            action = model.reworded(chance) if chance.random() < 0.25 else model
        elif actions and luck < 0.55:
            model = chance.choice(actions)
            action = replace(model, writes=[write.look_alike(chance, rows) for write in model.writes], origin=origin)
        else:
            actions.append(_action(chance, schema, rows, chance.choice(drivers), origin))
            continue
        # A retry follows its first attempt closely, so most of what only resembles one does too.
        actions.insert(actions.index(model) + 1 if chance.random() < 0.7 else len(actions), action)
    intents: list[Action | str] = [*actions]
    beat = f"UPDATE {schema.workers} SET beats = beats + 1, seen_at = now() WHERE name = 'main'"
    for _ in range(beats):
        intents.insert(chance.randint(0, len(intents)), beat)
    return Workload(schema, intents)


def _action(chance: Random, schema: Schema, rows: Iterator[int], driver: Driver, origin: int) -> Action:
    tables = chance.sample(schema.tables, min(chance.choice([1, 1, 1, 2, 2, 3]), len(schema.tables)))
    writes = [make_write(chance, each, rows, log_counts=not schema.ignore, alone=len(tables) == 1) for each in tables]
    in_transaction = chance.random() < (0.4 if len(writes) == 1 else 0.7)
    if chance.random() < 0.6:  # a pool greets a connection only now and then
        driver = driver._replace(greeting=())
    return Action(writes, driver, Style.draw(chance), in_transaction, origin)
