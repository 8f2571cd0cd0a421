"""Migrates a recording of format 1, which has one clean run.

One cannot show what varies, so such a recording is not judged again. It keeps the outcomes that were stored with it.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from indoubt.recording import FORMAT, Recording
from indoubt.scoring.results import IntentResult

_HELD = {"late-request": "request", "slow-request": "request", "slow-reply": "reply"}
# A sweep noted these as events, and a request now says so itself.
_HOLD_EVENTS = {"the request is held", "the held request goes on", "the reply is held", "the held reply goes on"}


def migrate(stored: dict[str, Any], outcomes: Mapping[str, IntentResult]) -> Recording:
    """Give it only what decodes as a Recording, which every field that the two formats share does."""
    for intent in stored.get("intents", ()):
        if judged := outcomes.get(intent["name"]):
            intent["judged"] = {"outcome": judged.outcome, "applied": judged.applied}
    for request in stored.get("requests", ()):
        request["held"] = _HELD.get(request.get("fault"))
    stored["events"] = [event for event in stored.get("events", ()) if event["text"] not in _HOLD_EVENTS]
    if reference := stored.get("reference"):
        by_intent = reference["changes"].items()
        commits = [{"intent": name, "attempt": 1, "connection": 1, "changes": changes} for name, changes in by_intent]
        stored["references"] = [reference | {"transactions": commits}]
    return msgspec.convert(stored | {"format": FORMAT}, Recording)
