"""A run folder in real life: edited, damaged, moved, or asked for by another game."""

import shutil
import textwrap
from functools import partial
from pathlib import Path

import probes
import pytest
from authors_games import OneShot
from helpers import PROBES, assert_same_run, in_new_process, metrics, stop_at, train

import sparring
from sparring import SparringError
from sparring.storage.run_files import with_paths_found
from sparring.usercode.code import find_in_file
from sparring.usercode.fingerprints import fingerprint

pytestmark = pytest.mark.xdist_group("run folders")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("folders")
    train(probes.Drift, root / "unbroken")
    train(probes.Drift, root / "stopped", callback=stop_at(300))
    return root


def as_a_spreadsheet_saves(text):
    header, *rows = text.replace(",", ";").replace(".", ",").splitlines()
    return "\ufeff" + "\r\n".join([header, *reversed(rows)])


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("episodes.csv", as_a_spreadsheet_saves),
        ("episodes.csv", lambda text: text.replace("\n", "\r\n") + "9999,9"),
        ("metrics.jsonl", lambda text: "\ufeff\n" + text.replace("\n", " \r\n\r\n") + '{"step": 9'),
    ],
    ids=["spreadsheet", "line ends and half a row", "line ends and half a line"],
)
def test_a_log_that_was_saved_again_loses_nothing(runs, name, edit):
    log = shutil.copytree(runs / "stopped", Path("run")) / name
    log.write_bytes(edit(log.read_text()).encode())
    assert_same_run(train(probes.Drift, "run"), runs / "unbroken")
    assert not list(Path("run").glob("*as-found*"))


def test_what_a_user_added_to_a_log_is_kept_beside_it(runs, capsys):
    log = shutil.copytree(runs / "stopped", Path("run")) / "episodes.csv"
    log.write_text(noted := log.read_text().replace("\n", ",note\n"))
    assert_same_run(train(probes.Drift, "run"), runs / "unbroken")
    assert Path("run/episodes-as-found-1.csv").read_text() == noted
    assert "episodes-as-found-1.csv" in capsys.readouterr().err


def test_no_log_or_picture_stops_a_save(runs, capsys):
    log, aside = Path("run/episodes.csv"), Path("aside")

    def block_and_stop(progress):
        if progress.step >= 100 and log.is_file():
            log.rename(aside)
            log.mkdir()  # as when a spreadsheet holds it open
            Path("run/curve.png").mkdir()
        stop_at(300)(progress)

    train(probes.Drift, "run", callback=block_and_stop, log={"curve": True})
    errors = capsys.readouterr().err
    assert errors.count("episodes.csv is not up") == errors.count("curve.png is not up") == 1
    log.rmdir()
    aside.rename(log)
    assert_same_run(train(probes.Drift, "run"), runs / "unbroken")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("config.toml", partial(train, probes.Drift)),
        ("config.toml", partial(sparring.resume, game=probes.Drift)),
        ("best.safetensors", partial(train, probes.Drift)),
        ("best.safetensors", sparring.load),
        ("last.safetensors", partial(train, probes.Drift)),
    ],
)
def test_a_lost_file_is_restored_from_the_checkpoint(runs, capsys, name, command):
    file = shutil.copytree(runs / "unbroken", Path("run")) / name
    whole = file.read_bytes()
    file.unlink() if name == "config.toml" else file.write_bytes(whole[:-9])
    command("run")
    assert file.read_bytes() == whole and "restored from" in capsys.readouterr().err
    assert_same_run("run", runs / "unbroken")


GAME = """
    from authors_games import OneShot
    {imports}

    class Game(OneShot):
        def is_right(self, action):
            return action == ANSWER
"""


def write_game(path, imports="ANSWER = 2"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(GAME).format(imports=imports))


@pytest.mark.parametrize("has_init", [False, True])
@pytest.mark.parametrize(
    ("file", "imports"),
    [
        ("quest/env.py", "from quest.rules import ANSWER"),
        ("quest/env.py", "from .rules import ANSWER"),
        ("quest/env.py", "from rules import ANSWER"),
        ("quest/envs/one/env.py", "from quest.rules import ANSWER"),
        ("quest/envs/one/env.py", "from ...rules import ANSWER"),
    ],
)
def test_a_game_file_imports_from_its_own_package(tmp_path, file, imports, has_init):
    write_game(f"src/{file}", imports)
    Path("src/quest/rules.py").write_text(f"ANSWER = {str(tmp_path)!r}")  # no other test's will do
    for folder in Path(file).parents[:-1] if has_init else ():
        Path("src", folder, "__init__.py").touch()
    assert find_in_file(f"src/{file}:Game", "game", "game.id")().is_right(str(tmp_path))


@pytest.mark.long
def test_a_moved_project_goes_on_with_its_package_and_workers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROBES.parent))
    write_game("old/quest/env.py", "from .rules import ANSWER")
    Path("old/quest/rules.py").write_text("ANSWER = 2")
    train("old/quest/env.py:Game", "old/runs/one", game={"workers": 1}, callback=stop_at(300))
    shutil.move("old", "new")
    assert in_new_process("resume", "new/runs/one").returncode == 0
    assert metrics("new/runs/one")[-1]["step"] == 600
    shutil.move("new", "newer")
    assert sparring.evaluate("newer/runs/one", episodes=1)["return"]["mean"] == 1


@pytest.mark.parametrize("lost", ["old/mine", "old/best.safetensors", "old/mine@sample"])
def test_a_run_is_not_taken_for_a_lost_one_of_the_same_name(lost, tmp_path):
    Path("mine/checkpoints").mkdir(parents=True)
    Path("mine/best.safetensors").touch()
    assert with_paths_found(str(tmp_path / lost), Path("mine")) == str(tmp_path / lost)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (partial(OneShot, 1), partial(OneShot, 2)),
        (lambda: OneShot(1), lambda: OneShot(2)),
        (partial(probes.Steady, 500), partial(probes.Steady, 900)),  # alike in a short random play
    ],
)
def test_another_callable_is_another_game(first, second):
    train(first, "run", steps=8)
    with pytest.raises(SparringError, match="The game differs from the one that run was trained"):
        train(second, "run", steps=8)
    assert train(first, "run", steps=8).finished


def test_an_edited_game_is_noticed_and_a_harmless_edit_can_go_on(capsys):
    write_game("game.py")
    run = partial(train, "game.py:Game", "run")
    run(callback=stop_at(100))
    write_game("game.py", "# a comment\nANSWER = 2\ndef unused(): pass")
    run(callback=stop_at(200))
    assert "The game" not in capsys.readouterr().err

    write_game("game.py", "ANSWER = 3")
    for go_on in (run, partial(sparring.resume, "run")):
        with pytest.raises(SparringError, match="the same moves now give different results"):
            go_on()

    write_game("game.py", "ANSWER = 2.0")
    with pytest.raises(SparringError, match="If the change is harmless, go on with `sparring res"):
        run()
    sparring.resume("run", quiet=True, callback=stop_at(300))
    assert "The game has changed since run was saved" in capsys.readouterr().err
    assert run().finished


def test_an_edited_override_is_noticed():
    train(OneShot, "run", steps=8, override=lambda *_: 1)
    with pytest.raises(SparringError, match="The override differs"):
        train(OneShot, "run", steps=8, override=lambda *_: 2)


def test_a_game_that_counts_its_own_use_stays_the_same_code():
    made = []

    class Counted(OneShot):
        count = 0

        def __init__(self):
            Counted.count += 1
            made.append(self)

    before = fingerprint(Counted)
    Counted()
    assert fingerprint(Counted).code == before.code and fingerprint(Counted).data != before.data
