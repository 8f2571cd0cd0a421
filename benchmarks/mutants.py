"""`make mutants`: breaks the judge and the scorer one rule at a time, in a copy, and wants a test to fail for each."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from indoubt import bundled

TESTS = {
    "truth": ["tests/truth/test_judge.py"],
    "run": ["tests/run/test_attribution.py"],
    "scoring": ["tests/scoring/test_rules.py", "tests/scoring/test_evidence.py", "tests/scoring/test_score.py"],
}

# By file: the rule, the code that states it, and what that is replaced with.
MUTANTS = {
    "truth/judge.py": [
        ("a duplicate takes several attempts", " and len(effect.attempts[kind]) > 1", ""),
        ("a duplicate takes more than intended", "effect.counts[kind] > count", "effect.counts[kind] >= count"),
        ("a duplicate overall", "effect.counts[kind] > count", "False"),
        ("a duplicate on one row", "effect.repeated_on_one_row.update(_repeats", "list(_repeats"),
        ("one row, several attempts", " and len(set(attempts)) > 1", ""),
        ("the same new row twice", "elif candidates and", "elif False and"),
        ("nothing and done is lost", '"done": "lost"', '"done": "none"'),
        ("nothing and failed is none", '"failed": "none"', '"failed": "lost"'),
        ("nothing and unknown is in doubt", '"none", "unknown": "in-doubt"', '"none", "unknown": "none"'),
        ("exact and done is once", '"done": "once"', '"done": "in-doubt"'),
        ("exact and failed is unreported", '"failed": "unreported"', '"failed": "once"'),
        ("exact and unknown is in doubt", '"unreported", "unknown": "in-doubt"', '"unreported", "unknown": "once"'),
        ("a part is partial", "if effect.counts < intended", "if False"),
        ("anything else is misreported", "if effect.counts < intended", "if True"),
        ("unreported is wrong", '"lost", "unreported", ', '"lost", '),
        ("applied counts whole copies", "applied=min(", "applied=max("),
        ("only survivors count", "if commit.survived:", "if True:"),
        ("a sweep counts transactions", "index if commit.attempt is None", "0 if commit.attempt is None"),
        ("claims come first", "if intent.claims is None:", "if True:"),
        ("ignore applies to the run", "(commit.changes, recording.ignore)", "(commit.changes, [])"),
        ("ignore applies to the reference", "(intent, ()), recording.ignore)", "(intent, ()), [])"),
        ("a row that ends alike is intended", "and _ends_alike(played,", "and False and _ends_alike(played,"),
        ("unless another intent touched it", "len(steps) == len(story.steps) and _ends", "_ends"),
        ("a row put back is no effect", "return story.start == story.end or", "return story.end is None or"),
        ("a repeated ALTER is refused", 'if op == "alter"', "if False"),
        ("it must start alike too", " and played.reads_as(story.start, reference, counterpart.start)", ""),
    ],
    "truth/effects.py": [
        ("a stamp does not count", " and not self.is_now(value)", ""),
        ("an expiry date counts", " <= self.started + self.seconds + _ROUNDING", ""),
        ("ignored columns do not count", 'f"{table}.{column}" not in names', "True"),
        ("uuids may differ", "_UUID.fullmatch(value) is not None", "False"),
    ],
    "truth/stories.py": [
        ("serial ids may differ", "column in generated or ", ""),
        ("TRUNCATE ends the rows", "emptied.end = None", "pass"),
    ],
    "run/attribution.py": [
        ("the first write names the attempt", "(writers, commit.first_lsn", "(writers, commit.end_lsn"),
        ("a commit ends before the next fence", ":= bisect_left(held,", ":= bisect_right(held,"),
        ("two-phase goes to the preparer", "    if request and keywords(", "    if False and keywords("),
    ],
    "scoring/rules.py": [
        ("unsure is neither", 'if finding.kind == "unsure":', "if False:"),
        ("no cites among several intents", "and len(outcomes) > 1:", "and False:"),
        ("that is unsure if one is wrong", "if WRONG.isdisjoint(outcomes.values())", "if True"),
        ("and else a false alarm", "if WRONG.isdisjoint(outcomes.values())", "if False"),
        ("no cites means the only intent", " or set(outcomes)", ""),
        ("citing two intents is a false alarm", "if len(cited) == 1", "if cited"),
        ("citing a fine intent is a false alarm", " or outcomes.get(intent) not in WRONG", ""),
        ("a catch needs the right kind", "if finding.kind in (outcomes[intent], ANY)", "if True"),
        ("a live flag matches any kind", "(outcomes[intent], ANY)", "(outcomes[intent],)"),
        ("an error catches nothing", "[] if answer.error else answer.findings", "answer.findings"),
        ("a false alarm counts once a kind", '{kind for kind, verdict, _ in weighed if verdict == "false alarm"}',
         '[kind for kind, verdict, _ in weighed if verdict == "false alarm"]'),
    ],
    "scoring/results.py": [("false alarms cost rank", " - self.false_alarms", "")],
}  # fmt: skip


def tests_pass(package: Path, tests: list[str]) -> bool:
    environment = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, cwd=bundled.ROOT, env=environment, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(f"the tests could not run:\n{done.stdout}{done.stderr}")
    return done.returncode == 0


def main() -> int:
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "harness/indoubt")
        shutil.copytree(bundled.ROOT / "harness/indoubt", package, ignore=shutil.ignore_patterns("__pycache__"))
        for shipped in (bundled.CHECKERS, bundled.CORPUS, bundled.SCENARIOS, bundled.ROOT / "examples"):
            Path(folder, shipped.name).symlink_to(shipped)
        if not all(tests_pass(package, tests) for tests in TESTS.values()):
            sys.exit("the tests fail with nothing broken")
        for name, mutants in MUTANTS.items():
            source = (package / name).read_text()
            for rule, code, broken in mutants:
                if source.count(code) != 1:
                    sys.exit(f"{name} no longer holds exactly one {code!r}")
                compile(mutated := source.replace(code, broken), name, "exec")
                (package / name).write_text(mutated)
                survived = tests_pass(package, TESTS[name.partition("/")[0]])
                survivors += survived
                print(f"{'SURVIVED' if survived else 'caught  '} {name}: {rule}", flush=True)
            (package / name).write_text(source)
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
