"""`--seed`: other names and amounts for the bundled scenarios, so that a checker cannot learn them by heart.

corpus/vocabulary.yaml lists what may change. Every name gets one new name, and every amount is multiplied by one
factor, so sums and comparisons, and with them all outcomes, stay as they were. Users' own files are played as written.
"""

import random
import re
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from indoubt import bundled
from indoubt.bench.loader import load_file
from indoubt.bench.scenario.case import ScenarioFile
from indoubt.bench.scenario.document import Document
from indoubt.bench.scenario.fields import Model
from indoubt.inputs import read_text

# The keys whose values hold SQL, data or names from the schema.
_TEXT_KEYS = {"sql", "reworded", "params", "data", "permit", "body", "look", "companions", "key"}
_TEXT_KEYS |= {"other_database", "ignore", "listen"}
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class _Vocabulary(Model):
    names: list[str]
    amounts: list[int]


class Disguise:
    def __init__(self, seed: int) -> None:
        self._words: dict[str, str] = {}
        if not seed:
            return
        vocabulary = Document.read(bundled.CORPUS / "vocabulary.yaml").validate(TypeAdapter(_Vocabulary))
        chance = random.Random(seed)
        # Large enough that no new amount is an old one.
        factor = max(vocabulary.amounts) // min(vocabulary.amounts) + chance.randrange(1, 86)
        # Drawn without replacement, so that no two names meet.
        numbers = chance.sample(range(len(_SYLLABLES) ** 4), len(vocabulary.names))
        self._words = {name: _word(number) for name, number in zip(vocabulary.names, numbers, strict=True)}
        self._words |= {str(amount): str(amount * factor) for amount in vocabulary.amounts}

    def apply(self, file: ScenarioFile) -> ScenarioFile:
        document = file.document
        if not self._words or not document.path.resolve().is_relative_to(bundled.SCENARIOS):
            return file
        data = dict(document.data)
        data["setup"] = [text if text.endswith(".sql") else self._text(text) for text in file.scenario.setup]
        data["probes"] = {name: self._text(query) for name, query in file.scenario.probes.items()}
        data["expect"] = {
            selector: entry
            if isinstance(entry, str)
            else {name: self._text(value) if name in data["probes"] else value for name, value in entry.items()}
            for selector, entry in file.scenario.expect.items()
        }
        data["intents"] = {name: self._fields(intent) for name, intent in data["intents"].items()}
        return load_file(replace(document, data=self._fields(data)), lambda path: self._text(read_text(path)))

    def _fields(self, mapping: dict[str, Any]) -> dict[str, Any]:
        disguised = {}
        for key, value in mapping.items():
            if key == "claims":
                disguised[key] = {self._text(table): counts for table, counts in value.items()}
            else:
                disguised[key] = self._value(value) if key in _TEXT_KEYS else value
        return disguised

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict):
            return self._fields(value)
        return value and self._text(value)

    def _text(self, text: str) -> str:
        # The argument of slow() is a time and that of gate() a name in the scenario, whatever they look like.
        return re.sub(r"\b(?:slow|gate)\([^()]*\)|\w+", lambda word: self._words.get(word[0].lower(), word[0]), text)


def _word(number: int) -> str:
    syllables = []
    for _ in range(4):
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables)
