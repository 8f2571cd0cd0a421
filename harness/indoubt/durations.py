"""Durations as people type them."""

import re

_DURATION = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", re.IGNORECASE)
_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms msec millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hour hours",
        86400.0: "d day days",
    }.items()
    for name in names.split()
}


def parse_duration(text: object) -> float:
    """Seconds. Raises ValueError with the cause."""
    match = _DURATION.fullmatch(str(text))
    if match and not match[2]:
        raise ValueError(f'the duration "{text}" has no unit. Write "{match[1]}ms" or "{match[1]}s"')
    if not match or match[2].lower() not in _UNITS or float(match[1]) == 0:
        raise ValueError(f'"{text}" is not a duration above zero, such as 500ms, 1.5s or 25h')
    return float(match[1]) * _UNITS[match[2].lower()]
