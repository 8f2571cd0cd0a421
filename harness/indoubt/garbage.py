"""When Python's cycle collector runs. Left alone, it doubles the time that a large effect takes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """Seldom, but then thoroughly: what a run leaves behind is old by the time that it ends. For the command only."""
    gc.set_threshold(10_000, 1, 1)


@contextmanager
def keeping_what_is_loaded() -> Iterator[None]:
    """Collections then look only at what each run leaves behind."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def uncollected() -> Iterator[None]:
    """For work that makes many objects and no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
