import shutil
import tomllib
from pathlib import Path

import numpy as np
import probes
import pytest
from helpers import PROBES, contents, in_new_process, last_policy, metrics, stop_at, train
from PIL import Image

import sparring
from sparring import SparringError
from sparring.config.settings import RunSettings
from sparring.methods.dqn.settings import DQNSettings
from sparring.schema.settings import flatten
from sparring.training.runs.curve import draw_curve, round_ticks
from sparring.training.runs.folder import RunFolder

LAYOUT = "%%%%%%\n%P..G%\n%....%\n%%%%%%\n"


def test_the_run_folder():
    seen = []
    run = train("gym:CartPole-v1", "run", callback=seen.append, log={"curve": True})
    names = {
        "config.toml",
        "metrics.jsonl",
        "episodes.csv",
        "curve.png",
        "checkpoints",
        "tensorboard",
    }
    assert {path.name for path in run.folder.glob("[!.]*")} == names | {
        "best.safetensors",
        "last.safetensors",
    }
    lines = metrics(run)
    assert len(lines) >= 50 and [line["step"] for line in lines] == [p.step for p in seen]
    assert (seen[-1].step, seen[-1].steps, seen[-1].score) == (600, 600, lines[-1]["eval/return"])
    scores = {line["eval/return"]: line["step"] for line in lines if "eval/return" in line}
    assert (run.best_score, run.policy().step) == max(scores.items())

    config = tomllib.loads((run.folder / "config.toml").read_text())
    assert config == run.settings
    written = flatten(config)
    common = [key for key, _ in RunSettings.declared() if not key.startswith("agent.")]
    for key in [*common, *dict(DQNSettings.declared("agent."))]:
        parent = key.rpartition(".")[0]
        # Empty, or of no use without a teacher, tasks, a league, a search, memory or episodes.
        groups = (
            "agent.mixes",  # which evaluation decides
            "agent.network.board_filters",
            "agent.network.part_heads",
            "agent.network.suit_units",
            "demonstrations.fades_above",
            "teacher.",
            "continual.",
            "league.",
            "eval.game",
            "eval.against",
            "episode_",
        )
        groups += ("minute_", "work", "eval.share", "cut_aimless")  # or a budget of time, or rivals
        is_open = key.startswith(groups) or key.endswith(
            ("every_episodes", "simulations", "eval.keep", "cell_kinds")
        )
        assert (
            is_open
            or parent in written
            or any(f"{other}.".startswith(f"{key}.") for other in written)
        )


def test_seeds_differ():
    one, other = (last_policy(train(probes.Drift, f"run{seed}", seed=seed)) for seed in (0, 1))
    assert not np.array_equal(one.arrays.weights, other.arrays.weights)


def test_a_finished_run_is_left_alone(capsys):
    train(probes.Drift, "run")
    before = contents("run")
    assert train(probes.Drift, "run").finished
    assert contents("run") == before and "already finished" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ({}, {"agent": {"gamma": 0.5}}, "agent.gamma is 0.99 there, and 0.5 here"),
        ({"agent": {"gamma": 0.5}}, {}, "agent.gamma is 0.5 there, and 0.99 here"),
        ({"agent": {"reward_scale": 3}}, {}, "agent.reward_scale is 3.0 there, and not set here"),
        ({}, {"agent": {"epsilon": 0.2}}, "agent.epsilon"),
        ({}, {"seed": 1}, "seed"),
        ({}, {"steps": 500}, "steps is 600 there"),
        ({}, {"game": {"options": {"reuse": True}}}, "game.options.reuse"),
        ({}, {"game": "pacman"}, "game.id"),
    ],
)
def test_a_different_run_is_refused_by_name(first, second, named):
    train(probes.Drift, "run", callback=stop_at(100), **first)
    before = contents("run")
    with pytest.raises(SparringError, match=named):
        train(probes.Drift, "run", **second)
    assert contents("run") == before


def test_an_edited_config_is_refused_by_name():
    train("pacman", "run", callback=stop_at(100))
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("seed = 0", "seed = 4"))
    with pytest.raises(SparringError, match="seed is 0 there, and 4 here"):
        sparring.resume("run")


def test_a_recipes_own_budget_does_not_extend_a_trial_run():
    sparring.train("cartpole", "run", steps=200, quiet=True)
    with pytest.raises(SparringError, match="sparring resume run steps=N"):
        sparring.train("cartpole", "run")


def test_logging_and_checkpoint_settings_may_change():
    train(probes.Drift, "run", callback=stop_at(300))
    run = train(probes.Drift, "run", log={"every": 1000}, checkpoint={"keep": 1})
    assert [line["step"] for line in metrics(run)][-3:] == [480, 540, 600]  # evaluations
    assert len(list(run.folder.glob("checkpoints/*"))) == 1


@pytest.mark.parametrize("name", ["thesis.txt", "config.toml"])
def test_somebody_elses_folder_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('game.id = "gym:CartPole-v1"  # mine')
    before = contents(tmp_path)
    with pytest.raises(SparringError, match="--out"):
        train("gym:CartPole-v1", tmp_path)
    assert contents(tmp_path) == before


def test_a_run_killed_before_its_first_checkpoint_starts_again():
    config = train(probes.Drift, "first").folder / "config.toml"
    Path("run").mkdir()
    shutil.copy(config, "run")
    assert train(probes.Drift, "run").finished


def test_a_folder_in_use_is_refused():
    with RunFolder(Path("run")).owned():
        result = in_new_process("train", "cartpole", "--out", "run")
    assert result.returncode == 2 and "run is in use" in result.stderr


def test_a_run_outlives_its_layout_file_and_notices_an_edit(tmp_path):
    layout = tmp_path / "mine.lay"
    layout.write_text(LAYOUT)
    train("pacman", "run", game={"layout": layout}, callback=stop_at(100))
    layout.write_text(LAYOUT.replace("P.", ".P"))
    with pytest.raises(SparringError, match=r"game\.layout"):
        train("pacman", "run", game={"layout": layout})
    layout.unlink()
    assert sparring.resume("run", quiet=True).finished
    assert sparring.evaluate("run/best.safetensors", episodes=3)["episodes"] == 3


@pytest.mark.long
def test_evaluation_can_play_another_layout(tmp_path):
    Path("lab").mkdir()
    Path("lab/one.lay").write_text("%%%%%\n%P. %\n%%%%%\n")
    Path("lab/a.toml").write_text(
        'game.id = "pacman"\neval.game = {layout = "one.lay", time_limit = 1}'
    )
    train("lab/a.toml", "run", callback=stop_at(100))
    shutil.rmtree("lab")
    assert metrics(sparring.resume("run", quiet=True))[-1]["eval/return"] in (-1, 509)


def test_a_game_file_may_move(tmp_path):
    shutil.copy(PROBES, "game.py")
    train("game.py:Drift", "run", callback=stop_at(100))
    (tmp_path / "elsewhere").mkdir()
    shutil.move("game.py", "elsewhere")
    assert train("elsewhere/game.py:Drift", "run").finished


@pytest.mark.long
def test_nan_from_the_game_names_the_step_and_keeps_the_checkpoint():
    game = {"options": {"fault": "nan reward", "after": 200}}  # past the opening random play
    settings = {"game": game, "checkpoint": {"seconds": 0}, "eval": {"every": 2000}}
    with pytest.raises(SparringError, match=r"game gave a reward that is NaN(.|\n)*step 800"):
        train(probes.Faulty, "run", steps=1000, **settings)
    assert RunFolder(Path("run")).checkpoints.read()["loop"]["step"] == 800


def test_nan_from_the_loss_names_the_step_and_keeps_the_checkpoint():
    settings = {"agent": {"learning_rate": 1e30}, "checkpoint": {"seconds": 0}}
    with pytest.raises(SparringError, match=r"loss or its gradient became NaN(.|\n)*step \d+"):
        train(probes.Drift, "run", **settings)
    assert np.isfinite(
        RunFolder(Path("run")).checkpoints.read()["loop"]["learners"][0]["online"]
    ).all()
    assert np.isfinite(last_policy("run").arrays.weights).all()


def test_an_error_in_a_callback_does_not_lose_the_run():
    with pytest.raises(ZeroDivisionError):
        train(probes.Drift, "run", callback=lambda progress: 1 / (progress.step < 300))
    assert last_policy("run").step == 300


@pytest.mark.long
@pytest.mark.parametrize("source", ["old", "old/last.safetensors"])
def test_starting_from_earlier_networks(source):
    train(probes.Drift, "old", agent={"frames": 2, "network": {"dueling": False}})
    new = {"start_from": source, "seed": 5, "steps": 100, "agent": {"warmup": 1000}, "quiet": True}
    sparring.train(probes.Drift, "new", callback=stop_at(50), **new)
    was, now = (
        RunFolder(Path(run)).checkpoints.read()["loop"]["learners"][0] for run in ("old", "new")
    )
    assert np.array_equal(now["online"], was["online"])
    assert np.array_equal(now["target"], was["target" if source == "old" else "online"])
    assert np.array_equal(last_policy("new").values([1, 2]), last_policy("old").values([1, 2]))
    shutil.rmtree("old")
    assert sparring.train(probes.Drift, "new", **new).finished


def test_a_start_that_does_not_fit_is_refused():
    train(probes.Drift, "old")
    with pytest.raises(SparringError, match=r"hidden = \[9\]: start_from has \[32\]"):
        train(probes.Drift, "new", start_from="old", agent={"network": {"hidden": [9]}})
    with pytest.raises(SparringError, match=r"was made for observation of 2 float32.*4 float32"):
        train("gym:CartPole-v1", "new", start_from="old")


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [
        (0, 40_000, range(0, 40_001, 5000)),
        (-130, 12, range(-140, 21, 20)),
        (500, 500, range(440, 561, 20)),
    ],
)
def test_the_curves_axes_have_round_ticks(low, high, ticks):
    assert round_ticks(low, high) == pytest.approx(list(ticks))


def test_a_curve_is_drawn_before_any_episode_has_ended():
    Path("log").write_text('{"step": 5}\n{"step": 9, "eval/return": NaN}\n')
    draw_curve(Path("log"), "step", "return", Path("curve.png"))
    assert Image.open("curve.png").size == (640, 360)
