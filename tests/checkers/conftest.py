import runpy

import pytest

from indoubt import Change, Evidence, Reply, Report, Request, Transaction, bundled

STARTED = 1_800_000_000.0


class Case:
    """Literal evidence, written in the order in which things happen. Each line takes a second."""

    def __init__(self):
        self.wire, self.wal, self.reports = [], [], []
        self._connection = 0
        self._fines = {}

    def _now(self):
        return STARTED + len(self.wire) + len(self.wal)

    def send(self, sql, answer, *params, on=None, values=()):
        """On a new connection, unless `on` names one. The answer is a tag, a SQLSTATE or None, and ends in + if a
        transaction stays open."""
        self._connection += 1
        reply = None
        if answer is not None:
            tag = answer.removesuffix("+")
            count = tag.rpartition(" ")[2]
            reply = Reply(in_transaction=answer.endswith("+"), values=list(values))
            if len(tag) == 5 and not tag.isalpha():
                reply.error = tag
            else:
                reply.tag, reply.rows = tag, int(count) if " " in tag and count.isdecimal() else None
        request = Request(
            id=f"q{len(self.wire) + 1}",
            connection=-on if on else self._connection,
            kind="call" if sql.startswith("POST") else "sql",
            sql=sql,
            params=list(params),
            reply=reply,
            at=self._now(),
        )
        self.wire.append(request)
        return request.id

    def commit(self, *changes):
        """Each change is a table, an old row and a new row, or else a Change."""
        ops = {(False, True): "insert", (True, True): "update", (True, False): "delete"}
        made = [
            c if isinstance(c, Change) else Change(table=c[0], op=ops[bool(c[1]), bool(c[2])], old=c[1], new=c[2])
            for c in changes
        ]
        self.wal.append(Transaction(id=f"t{len(self.wal) + 1}", at=self._now(), changes=made))
        return self.wal[-1].id

    def fined(self, card=1, amount=5):
        before = self._fines.get(card, 20)
        self._fines[card] = before + amount
        return "members", {"card": str(card), "fines": str(before)}, {"card": str(card), "fines": str(before + amount)}

    def fine(self, answer="UPDATE 1", card=1, amount=5, *, commits=True, on=None):
        sent = self.send(f"UPDATE members SET fines = fines + {amount} WHERE card = {card}", answer, on=on)
        if commits:
            self.commit(self.fined(card, amount))
        return sent

    def report(self, status="done", changes=None, times=1):
        for _ in range(times):
            claimed = changes or {"members": {"update": 1}}
            self.reports.append(Report(id=f"r{len(self.reports) + 1}", status=status, changes=claimed))
        return self.reports[-1].id

    def said(self, name):
        """Each finding of that built-in checker as its kind and what it cites."""
        checker = runpy.run_path(str(bundled.CHECKERS / f"{name}.py"))
        evidence = Evidence(**{view: getattr(self, view) for view in checker["SEES"]})
        return [(finding.kind, *finding.cites) for finding in checker["check"](evidence)]


@pytest.fixture
def case():
    return Case()
