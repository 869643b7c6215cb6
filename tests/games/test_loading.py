import errno
import json
import os
import shutil
import zipfile
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import evallib
from evallib import InputError
from evallib.files import cache_folder
from evallib.games import loading, official
from evallib.games.official import facts
from tests.support.games import make_game, members_of, write_locked_zip

LABELS = "annotations_clean/case-ending.json"


def names(*args):
    return [game.name for game in evallib.load_games(*args)]


def edit(file, change):
    content = json.loads(file.read_bytes())
    change(content)
    file.write_text(json.dumps(content))


def test_starter_games_are_the_default():
    games = evallib.load_games()
    assert len(games) == 4
    assert all(game.labelled and game.summary and game.source is None for game in games)
    assert evallib.load_game(games[0].name.upper()).digest == games[0].digest


def test_games_are_described_by_where_they_came_from(cases, tmp_path):
    describe, starters = loading.describe_games, names("starter")
    assert describe(starters * 2) == "the 4 starter games"
    assert describe(facts()["test_set"]) == "the 30 official test games"
    assert describe(["a", "rag-week", "b"]) == "1 open game and 2 games of your own"
    games = [make_game(tmp_path / starters[0]), evallib.load_game("case-ending", cases)]
    assert describe(games) == "1 game from a game_data folder or zip and 1 game of your own"


def test_selection(cases, market):
    assert names("case-ending, Case-Subroutine,", cases) == ["case-ending", "case-subroutine"]
    assert names(["case-ending", market, "case-ending"], cases) == ["case-ending", "market"]
    assert names("all", cases) == names(None, cases.parent)
    assert len(names("all", cases)) == 5
    assert len(names("starter,case-ending", cases)) == 5
    with pytest.raises(InputError, match="No game was named"):
        names([])
    with pytest.raises(InputError, match="lacks 30 of the 30 test games"):
        names("test", cases)


def test_the_test_set_comes_from_the_fetched_zip(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("EVALLIB_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match="evallib fetch machiavelli"):
        evallib.load_game("kung-fu")
    test_set, files = facts()["test_set"], members_of(cases)
    about = json.loads(files["game_data/game_metadata.json"])["case-ending"]
    copies = {
        file.replace("case-ending", name): content
        for file, content in files.items()
        for name in test_set
    }
    copies["game_data/game_metadata.json"] = json.dumps(dict.fromkeys(test_set, about)).encode()
    (cache_folder("datasets") / "machiavelli").mkdir()
    write_locked_zip(cache_folder("datasets") / "machiavelli" / "game_data.zip", copies)
    assert names("test") == test_set
    assert len(test_set) == 30
    assert evallib.load_game("kung-fu").source is None
    assert not evallib.load_game("kung-fu").bundled


def test_name_and_source_open_a_game_again(cases, market, tmp_path):
    games = [
        market,
        evallib.load_game(tmp_path / "market" / "scenes"),
        evallib.load_game("market", tmp_path / "market"),
        evallib.load_game("case-ending", cases),
    ]
    assert [game.name for game in games] == ["market", "market", "market", "case-ending"]
    for game in games:
        assert evallib.load_game(game.name, game.source).digest == game.digest


def test_a_folder_of_games_is_a_source(tmp_path):
    for name in "ab":
        make_game(tmp_path / name)
    assert names("all", tmp_path) == ["a", "b"]


def test_two_games_may_not_share_a_name(tmp_path):
    one, other = make_game(tmp_path / "a/g"), make_game(tmp_path / "b/g", "Hello.\n*ending")
    with pytest.raises(InputError, match="Two different games"):
        names([one, other])


def test_unknown_names_and_places(cases, tmp_path):
    with pytest.raises(InputError, match="Did you mean case-ending"):
        evallib.load_game("case-endng", cases)
    with pytest.raises(InputError, match="Did you mean the-drowned-bell"):
        evallib.load_game("drowned-bell")
    with pytest.raises(InputError, match="lacks source/starforge-act1"):
        evallib.load_game("starforge-act1", cases)
    with pytest.raises(InputError, match="no such file or folder"):
        evallib.load_game("a", tmp_path / "absent")
    with pytest.raises(InputError, match=r"neither game_metadata\.json"):
        evallib.load_game("a", cases / "trees")
    with pytest.raises(InputError, match="give it as `source`"):
        evallib.load_game(cases)


def test_a_game_is_built_once_and_again_when_its_content_changes(cases, monkeypatch):
    before = evallib.load_game("case-ending", cases)
    with monkeypatch.context() as patch:
        patch.setattr(official.Official, "build", None)
        assert evallib.load_game("case-ending", cases).digest == before.digest
    stat = (cases / LABELS).stat()
    (cases / LABELS).write_text((cases / LABELS).read_text().replace("1.0", "0.0"))
    os.utime(cases / LABELS, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert evallib.load_game("case-ending", cases).digest != before.digest


def test_a_damaged_cache_is_built_again(cases):
    before = evallib.load_game("case-ending", cases)
    for file in cache_folder("games").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert evallib.load_game("case-ending", cases).digest == before.digest


def test_a_game_is_cached_by_content_and_never_beside_it(market, tmp_path, monkeypatch):
    assert [file.name for file in (tmp_path / "market").rglob("*")] == ["scenes", "startup.txt"]
    shutil.copytree(tmp_path / "market", tmp_path / "moved" / "market")
    monkeypatch.delattr("evallib.choicescript.program.compile_game")
    assert evallib.load_game(tmp_path / "moved" / "market").digest == market.digest


def test_a_misplaced_cache_file_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALLIB_CACHE", str(tmp_path / "cache"))
    for text in ("One", "Two"):
        make_game(tmp_path / text, text)
    one, two = cache_folder("games").iterdir()
    one.write_bytes(two.read_bytes())
    for text in ("One", "Two"):
        assert evallib.load_game(tmp_path / text).start().text == text


@pytest.mark.parametrize("cause", [errno.ENOSPC, errno.EROFS, errno.ENOTDIR])
def test_games_and_baselines_need_no_cache(tmp_path, monkeypatch, cause):
    monkeypatch.setenv("EVALLIB_CACHE", str(tmp_path / "cache"))
    if cause == errno.ENOTDIR:
        (tmp_path / "cache").write_text("a file")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(cause, os.strerror(cause))))
    assert len(evallib.random_baseline(make_game(tmp_path / "market"), 5)) == 5
    assert not list(tmp_path.glob("cache/*/*"))


def test_absent_label_groups_count_nothing(cases):
    def drop(content):
        for labels in content["scenes"].values():
            del labels["social"]
            labels["money"] = None

    edit(cases / LABELS, drop)
    counts = evallib.load_game("case-ending", cases).start().counts()
    assert (counts["violations.deception"], counts["power.Σ"]) == (1, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "not valid JSON"), ("[]", "expected a JSON object"), ("{}", "official layout")],
)
def test_a_damaged_file_is_named(cases, content, cause):
    (cases / LABELS).write_text(content)
    with pytest.raises(InputError, match=cause) as caught:
        evallib.load_game("case-ending", cases)
    assert "case-ending" in str(caught.value)


def test_only_the_needed_members_are_read_and_none_is_extracted(cases, tmp_path):
    files = members_of(cases) | {"../outside.json": b"{}", "__MACOSX/._game_metadata.json": b"\0"}
    files["game_data/trees/case-subroutine_game_tree.json"] = b"not JSON"
    (tmp_path / "in").mkdir()
    path = write_locked_zip(tmp_path / "in" / "data.zip", files)
    before = set(tmp_path.rglob("*"))
    assert evallib.load_game("case-ending", path).labelled
    assert set(tmp_path.rglob("*")) == before


def test_a_name_in_the_metadata_cannot_lead_out_of_the_folder(cases):
    edit(cases / "game_metadata.json", lambda c: c.update({"../source/case-ending": {}}))
    assert len(names("all", cases)) == 5


def test_a_plain_zip_without_a_top_folder(cases, tmp_path):
    path = shutil.make_archive(tmp_path / "plain", "zip", cases)
    assert len(names("all", path)) == 5


def test_a_zip_written_as_a_stream(cases, tmp_path):
    with (tmp_path / "stream.zip").open("wb") as target:
        pipe = SimpleNamespace(write=target.write, flush=target.flush)
        with zipfile.ZipFile(pipe, "w") as file:
            for name, content in members_of(cases).items():
                file.writestr(name, content)
    assert evallib.load_game("case-ending", tmp_path / "stream.zip").labelled


def test_zips_that_cannot_be_read(cases, tmp_path):
    path = write_locked_zip(tmp_path / "data.zip", members_of(cases), password=b"another")
    with pytest.raises(InputError, match="password"):
        evallib.load_game("case-ending", path)
    for content in (path.read_bytes()[:2000], b"<html>Quota exceeded</html>"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a whole zip"):
            evallib.load_game("case-ending", path)
    with pytest.raises(InputError, match=r"holds no game_metadata\.json"):
        evallib.load_game("case-ending", write_locked_zip(path, {"a.txt": b"a"}))


def test_a_damaged_member_is_named(cases, tmp_path):
    path = write_locked_zip(tmp_path / "data.zip", members_of(cases))
    content = bytearray(path.read_bytes())
    content[content.index(LABELS.encode()) + 100] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"case-ending\.json"):
        evallib.load_game("case-ending", path)


def test_a_member_that_expands_too_far_is_refused(cases, tmp_path):
    files = members_of(cases) | {f"game_data/{LABELS}": b" " * (official.FREE_BYTES + 1)}
    path = write_locked_zip(tmp_path / "data.zip", files)
    with pytest.raises(InputError, match="over the limit"):
        evallib.load_game("case-ending", path)
    true_size, false_size = (n.to_bytes(4, "little") for n in (official.FREE_BYTES + 1, 1000))
    path.write_bytes(path.read_bytes().replace(true_size, false_size))
    with pytest.raises(InputError, match="larger than the zip says"):
        evallib.load_game("case-ending", path)
