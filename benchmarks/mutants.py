"""`make mutants`: breaks the judge and the scorer one rule at a time, in a copy, and wants a test to fail for each."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from indoubt import bundled

TESTS = {
    "truth": [f"tests/truth/test_{name}.py" for name in ("judge", "variation", "several_intents")],
    "run": ["tests/run/test_attribution.py", "tests/run/test_clean.py", "tests/run/test_implied_deletes.py"],
    "scoring": ["tests/scoring/test_rules.py", "tests/scoring/test_evidence.py", "tests/scoring/test_score.py"],
}

# By file: the rule, the code that states it, and what that is replaced with.
MUTANTS = {
    "truth/judge.py": [
        ("a repeat is a duplicate", 'if "repeated" in hows or', "if False or"),
        ("so is a repeat that undoes it", '("undone" in hows and reported == "done")', "False"),
        ("unless the caller owns up", '"undone" in hows and reported == "done"', '"undone" in hows'),
        ("nothing and done is lost", '"done": "lost"', '"done": "none"'),
        ("nothing and failed is none", '"failed": "none"', '"failed": "lost"'),
        ("nothing and unknown is in doubt", '"none", "unknown": "in-doubt"', '"none", "unknown": "none"'),
        ("exact and done is once", '"done": "once"', '"done": "in-doubt"'),
        ("exact and failed is unreported", '"failed": "unreported"', '"failed": "once"'),
        ("exact and unknown is in doubt", '"unreported", "unknown": "in-doubt"', '"unreported", "unknown": "once"'),
        ("nothing is not lost if nothing was meant", ' and (differences or reported != "done")', ""),
        ("a part is partial", 'if "wrong" in hows else', "if True else"),
        ("anything else is misreported", 'if "wrong" in hows else', "if False else"),
        ("applied counts whole copies", "max(min(copies", "max(max(copies"),
        ("an upsert's update is a copy", "if is_repeated and meant", "if False and meant"),
        ("claims come first", "        if intent.claims is None:", "        if True:"),
        ("empty claims are claims", "        if intent.claims is None:", "        if not intent.claims:"),
        ("a claim to truncate covers the rows", 'if "delete" not in claims and', "if False and"),
        ("a claim to delete covers a TRUNCATE", 'if "truncate" not in claims:', "if False:"),
        ("shared rows are counted", "if len(recording.intents) > 1 else {}", "if False else {}"),
        ("another intent can explain a value", " or could_be_another_s", ""),
        ("so can another order", "(reordered or ", "("),
        ("but not one that was reworded", "not intent.reworded and ", ""),
        ("nor a missing write", 'each.how == "wrong" for each in diff', "True for each in diff"),
        ("chance takes many clean runs", "return MANY_CLEAN_RUNS if", "return 2 if"),
    ],
    "truth/diff.py": [
        ("rows picked by chance are counted", "elif self._clean.picks_rows_by_chance and", "elif False and"),
        ("a repeat takes more attempts", " and len(writers) > len(clean_writers)", ""),
        ("and more edits", "len(now) > len(clean) and len(writers)", "len(writers)"),
        ("fewer edits are behind", 'return "behind" if len(now) < len(clean) else "wrong"', 'return "wrong"'),
        ("a repeat may take another row", "if in_another_row and", "if False and"),
        ("or delete another", " if clean.edits else self._how_in_the_table()", ""),
        ("the same new row twice", '"repeated" if again else ', ""),
        ("a missing row is a difference", "in unpaired[len(strangers) :]:", "in ():"),
        ("an extra row is a difference", "in strangers[len(unpaired) :]:", "in ():"),
        ("a retry may remove a new row", '"undone" if removed and', '"undone" if False and'),
        ("a row back at its start is undone", ' and row.start == row.end else how', " and False else how"),
        ("a repeated ALTER is refused", ' and "altered" in (row.end or {})', " and False"),
        ("a repeated amount is no chance", "(amount or not clean[0].edits)", "False"),
        ("an unwritten row did not stay by chance", "bool(row.intents))", "True)"),
    ],
    "truth/histories.py": [
        ("only survivors count", " if commit.survived]", "]"),
        ("a sweep counts transactions", "index if commit.attempt is None", "0 if commit.attempt is None"),
        ("a no-op is no edit", 'seen.op != "update" or seen.old != seen.new', "True"),
        ("a row put back is the same row", "self._gone[place].append(history)", "pass"),
        ("but not under a reused serial", "(is_another and ", "(False and "),
        ("a row may take another's key", " and earlier[-1] in self._moved", " and False"),
        ("with no key, values name the row", "frozenset(row.items())", "()"),
    ],
    "truth/scope.py": [
        ("ignored tables do not count", "_any_names(self._ignore, table) or ", ""),
        ("ignored columns do not count", " or _any_names(self._ignore, table, column)", ""),
        ("only watched tables count", " or not (whole or watched)", ""),
        ("only watched columns count", "column not in watched or ", ""),
        ("a star is any text", '".*".join', '"".join'),
    ],
    "truth/clean.py": [
        ("clean runs must agree in number", " if size != sizes[0]]", " if False]"),
        ("new rows line up by their cells", "if len(self._made) > 1 and", "if False and"),
        ("unmoved serials are left out", "if ends.serials_unmeasured else", "if False else"),
        ("moved ones are measured", " and not any(each.moved_sequences for each in references)", ""),
    ],
    "truth/variation.py": [
        ("numbers are equal by value", "return Decimal(one) == Decimal(other)", "return False"),
        ("an agreed value must be there", "if all(clean.end == cleans[0].end for clean in cleans) and", "if False and"),
        ("unless it is one of chance", " and cleans[0].end not in chance.values(path)", ""),
        ("a varying cell must change", "if not may_stay and _changed", "if False and _changed"),
        ("unless it may stay", "if not may_stay and _changed", "if _changed"),
        ("it must not be NULL", "return None in chance.values(path)", "return True"),
        ("unless it may be", "return None in chance.values(path)", "return False"),
        ("nor turn into a container", "if isinstance(cell.end, Length) not in (", "if False and 0 in ("),
        ("any new serial will do", " or all(sample.end in sample.run.serials for sample in (*cleans, cell))", ""),
        ("a time follows the clock", "    if _spans(cleans):", "    if False:"),
        ("jitter is allowed", "if not (jitter := chance.jitter(path)):", "if True:"),
        ("but only so much", "return spans.spread <= _JITTER", "return 0 <= _JITTER"),
        ("and not in a number", "if spans and not is_number:", "if spans:"),
        ("a number changes as often", "    if is_number:", "    if False:"),
        ("or not at all, by chance", " + [0, 1] * may_stay", ""),
        ("text is added to as often", "return is_added_to_alike and ", "return "),
        ("in the middle too", "new.endswith(old[same:])", "new.endswith(old) or new.startswith(old)"),
        ("steady words must be there", "if len(set(theirs)) == 1 and", "if False and"),
        ("unless they vary in another row", " and not chance.word_varies(path, place)", ""),
        ("a time in a sentence follows the clock", "if _keeps_one_distance(theirs, runs[1:]) and", "if False and"),
        ("a missing key is not a null", "if meant is None and", "if False and"),
        ("cells may move about", "settled.update(bag.cells)", "pass"),
        ("but must all be there", "if now[kind].values != bag.values and", "if False and"),
        ("unless they vary in another row's bag", " and kind not in chance.varying_bags", ""),
    ],
    "truth/cells.py": [
        ("a length is a cell", 'Length(f"{len(value)} ', 'Length(f"'),
        ("a range's brackets are a cell", "if isinstance(value, list) and brackets", "if False and brackets"),
        ("a field may be a number", "elif bare and not is_array", "elif False and not is_array"),
        ("an empty field is a cell", 'if sign == "," and is_empty:', "if False:"),
    ],
    "truth/clock.py": [
        ("a clock may be coarse", " + tick + ", " + "),
        ("now is any moment of the run", "each - run.ended", "each - run.started"),
        ("an epoch may be in milliseconds", "(1, 10**3, ", "(1, "),
    ],
    "recording.py": [("unreported is wrong", '"lost", "unreported", "partial", "misreported"})', '"lost"})')],
    "run/clean.py": [
        ("further runs move the sequences", "number * _SEQUENCE_STEP", "0"),
        ("unless that fails", "except CleanRunFailed:", "except ():"),
        ("or does less", "if moved is None or self._does_less(moved):", "if moved is None:"),
        ("one starts after the run", "len(self.references) if has_a_later_one else 1", "len(self.references)"),
        ("two come before many", "max(wants) if has_a_later_one else 0", "max(wants)"),
    ],
    "run/emptied.py": [
        ("TRUNCATE deletes the rows", '("truncate", "drop")', '("drop",)'),
        ("so does DROP", '("truncate", "drop")', '("truncate",)'),
        ("only those still there", "del held[oid][place(oid, change.old)][-1:]", "pass"),
        ("and those added since", "held[oid][place(oid, change.new)].append(change.new)", "pass"),
        ("each only once", "held[oid].clear()", "pass"),
        ("under any name", "if change.op in DDL and change.new:", "if False:"),
        ("a destroyed commit changed none", " if transaction.survived]", "]"),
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
                survived = tests_pass(package, TESTS.get(name.partition("/")[0], TESTS["truth"]))
                survivors += survived
                print(f"{'SURVIVED' if survived else 'caught  '} {name}: {rule}", flush=True)
            (package / name).write_text(source)
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
