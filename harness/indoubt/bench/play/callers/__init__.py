"""The callers. Each is one way to make an attempt, and a few choices for the loop in `job`."""

from indoubt.bench.play.callers import confirm, gateway, keyed, looking, naive
from indoubt.bench.play.callers.base import Caller

CALLERS: dict[str, type[Caller]] = {
    "retry": Caller,
    "no-retry": naive.NoRetry,
    "reconnect": naive.Reconnect,
    "swallow-errors": naive.SwallowErrors,
    "report-early": naive.ReportEarly,
    "leaky-pool": naive.LeakyPool,
    "look-then-retry": looking.LookThenRetry,
    "xact-status": looking.XactStatus,
    "check-then-insert": looking.CheckThenInsert,
    "key-before": keyed.KeyBefore,
    "key-after": keyed.KeyAfter,
    "fresh-key": keyed.FreshKey,
    "content-key": keyed.ContentKey,
    "zero-rows-is-failure": keyed.ZeroRowsIsFailure,
    "key": keyed.Key,
    "gateway": gateway.Gateway,
    "confirm": confirm.Confirm,
}
