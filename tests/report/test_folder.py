import json
from pathlib import Path

import pytest

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.report.folder import MANIFEST, STAGING, open_folder
from indoubt.report.saved import recording_name
from support.scoring import contents


def publish(path, files, command="bench"):
    with open_folder(path, command, files) as folder:
        for name, content in files.items():
            folder.write(name, content)


def visible(path):
    return {name: content for name, content in contents(path).items() if name != MANIFEST}


def test_a_run_replaces_its_commands_files_and_no_others(tmp_path):
    publish(tmp_path, {"results.json": "old", "recordings/gone.json": "old"})
    publish(tmp_path, {"sweep.json": "swept"}, "sweep")
    (tmp_path / "recordings/mine.json").write_text("mine")
    publish(tmp_path, {"results.json": "new"})
    assert visible(tmp_path) == {"results.json": b"new", "sweep.json": b"swept", "recordings/mine.json": b"mine"}


@pytest.mark.parametrize("theirs", ["junit.xml", "recordings"])
def test_somebody_elses_file_is_refused_before_the_work(tmp_path, theirs):
    (tmp_path / theirs).write_text("mine")
    with pytest.raises(BadInput, match="did not write"), open_folder(tmp_path, "bench", ["junit.xml", "recordings/a"]):
        pytest.fail("the work began")
    assert contents(tmp_path) == {theirs: b"mine"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_and_leaves_earlier_results_whole(tmp_path):
    publish(tmp_path, {"results.json": "old"})
    with pytest.raises(CouldNotJudge) as caught, open_folder(tmp_path, "bench") as folder:
        folder.write("results.json", "new")
        folder.staged("report.html").symlink_to("/dev/full")
        folder.write("report.html", "new")
    assert str(caught.value).startswith(f"{tmp_path}: No space left")
    assert visible(tmp_path) == {"results.json": b"old"}


def test_a_file_that_appears_during_the_run_is_kept(tmp_path):
    with pytest.raises(BadInput), open_folder(tmp_path, "bench", ["junit.xml"]) as folder:
        folder.write("junit.xml", "ours")
        (tmp_path / "junit.xml").write_text("mine")
    assert contents(tmp_path) == {"junit.xml": b"mine"}


def test_a_failed_run_changes_nothing(tmp_path):
    publish(tmp_path / "kept", {"results.json": "old"})
    before = contents(tmp_path)
    for name in ("kept", "new"):
        with pytest.raises(KeyboardInterrupt), open_folder(tmp_path / name, "bench") as folder:
            folder.write("results.json", "new")
            raise KeyboardInterrupt
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_staging_is_cleared_only_once_its_run_is_dead(tmp_path):
    (tmp_path / f"{STAGING}dead").mkdir()
    with open_folder(tmp_path, "bench") as slow:
        slow.write("results.json", "slow")
        publish(tmp_path, {"results.json": "quick"})
    assert sorted(path.name for path in tmp_path.iterdir()) == [MANIFEST, "results.json"]
    assert visible(tmp_path) == {"results.json": b"slow"}


def test_a_manifest_cannot_reach_outside(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"../mine": "bench", str(tmp_path / "mine"): "bench"}))
    publish(tmp_path / "out", {"results.json": "new"})
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(BadInput, match="not a folder"):
        publish(tmp_path / "out", {})


def test_ids_that_look_alike_get_their_own_files():
    ids = ["a.b/c/d", "a/b.c/d", "A/b.c/d", "é/c/d", "è/c/d", "../c/d", "x" * 300 + "/c/d", "x" * 300 + "/c/e"]
    names = {recording_name(case).lower() for case in ids}
    assert len(names) == len(ids)
    assert all(name.count("/") == 1 and len(name) < 200 for name in names)
