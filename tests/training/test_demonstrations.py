"""Learning from a function, from saved games and from Minari datasets."""

import json
import random
import shutil
import warnings
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import plain_games
import probes
import pytest
from gymnasium import spaces
from helpers import DATA, assert_same_run, last_policy, stop_at, train, train_actor_critic

import sparring
from sparring.methods.terms.demonstrations import stretches_of
from sparring.training.runs.folder import RunFolder
from sparring.training.setup import demonstrations

pytestmark = pytest.mark.xdist_group("memory")

NIM = f"{Path(plain_games.__file__)}:Nim"
NO_REWARDS = {"agent.reward_scale": 1e-9}


class Safe(gym.Env):
    """It pays only for eight right moves in a row, out of four each."""

    observation_space, action_space = spaces.Discrete(9), spaces.Discrete(4, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.done = 0
        return 0, {}

    def step(self, action):
        is_right = action == combination(self.done)
        self.done += is_right
        return self.done, float(self.done == 8), bool(self.done == 8 or not is_right), False, {}


def combination(observation, mask=None):
    return 1 + int(observation) ** 2 // 3 % 4


def record(game, player, episodes, name="data-v0", **options):
    import minari

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
        collector = minari.DataCollector(game, **options)
        for seed in range(episodes):
            seen, is_over = [collector.reset(seed=seed)[0]], False
            while not is_over:
                observation, _, terminated, truncated, _ = collector.step(player(seen))
                seen, is_over = [*seen, observation], terminated or truncated
        collector.create_dataset(name)
        collector.close()
    return Path("datasets", name)


def record_safe():
    return record(Safe(), lambda seen: combination(seen[-1]), 2)


def held_by(run):
    return demonstrations.demonstrations_in(RunFolder(Path(run)).checkpoints.read())


def score(run, game):
    return sparring.evaluate(last_policy(run), game=game, episodes=8)["return"]["mean"]


def test_episodes_are_cut_into_stretches_that_never_span_two():
    places = stretches_of(np.array([0, 1, 2, 3, 4, 0, 0, 1]), 3)
    assert places.T.tolist() == [[0, 1, 2], [3, 4, -1], [5, -1, -1], [6, 7, -1]]


@pytest.mark.long
@pytest.mark.parametrize("trainer", [train, train_actor_critic])
def test_a_function_or_two_episodes_teach_what_luck_never_finds(trainer):
    assert score(trainer(Safe, "alone"), Safe) == 0
    assert score(trainer(Safe, "taught", teacher=combination, steps=2400), Safe) == 1
    shown = {"games": record_safe(), "weight": 0.5}  # the run is too short to do without them
    assert score(trainer(Safe, "shown", demonstrations=shown), Safe) == 1


@pytest.mark.long
def test_they_teach_before_training_alone_and_beside_it_alone():
    run = partial(train_actor_critic, Safe, **{"demonstrations.games": record_safe()})
    assert score(run("before", steps=4, **{"demonstrations.weight": 0}), Safe) == 1
    assert score(run("beside", **{"demonstrations.pretraining": 0}), Safe) == 1


@pytest.mark.long
@pytest.mark.parametrize("past", [{"agent.frames": 2}, {"agent.network.memory": "gru"}])
def test_frames_and_memory_see_the_recorded_past(past):
    data = record(probes.Recall(), lambda seen: int(seen[0]) - 1 if len(seen) > 1 else 0, 8)
    run = train_actor_critic(probes.Recall, "run", demonstrations=data, steps=4, **past)
    assert score(run, probes.Recall) == 1


@pytest.mark.long
def test_a_run_resumes_exactly_once_its_files_are_gone(monkeypatch):
    record_safe()
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    run = partial(train, Safe, demonstrations="minari:data-v0", **{"agent.members": 2})
    run("unbroken"), run("broken", callback=stop_at(200))
    shutil.rmtree("datasets")
    assert_same_run(run("broken"), "unbroken")
    with pytest.raises(sparring.SparringError, match="Sparring downloads nothing"):
        run("another")


class Dials(gym.Env):
    observation_space = spaces.Dict(cue=spaces.Discrete(2), note=spaces.Text(3))

    def __init__(self, dials):
        self.action_space = spaces.MultiDiscrete([10] * dials, start=[1] * dials)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"cue": 1, "note": "hi"}, {"action_mask": self.legal()}

    def step(self, action):
        return {"cue": 0, "note": "bye"}, 0.0, True, False, {"action_mask": self.legal()}

    def legal(self):
        return np.arange(self.action_space.nvec.sum()) % 10 < 8


@pytest.mark.parametrize("dials", [2, 4])
def test_compound_actions_and_masks_are_read_from_minari(dials):
    data = record(Dials(dials), lambda _: np.arange(dials) + 2, 1, record_infos=True)
    settings = {"demonstrations": {"games": data, "pretraining": 0}, "steps": 4}
    shown = held_by(train_actor_critic(partial(Dials, dials), "run", **settings))
    if dials == 2:
        assert shown.action.tolist() == [12] and shown.mask.sum() == 64
    else:
        assert shown.action.tolist() == [1, 2, 3, 4] and shown.mask.sum() == 32
        assert shown.observation[0].tolist() == [[0] * 4, [2, 0, 0, 0], [2, 3, 0, 0], [2, 3, 4, 0]]


def test_a_dataset_that_does_not_fit_or_would_run_code_is_refused(monkeypatch):
    data = record_safe()

    def refusal(game, **settings):
        with pytest.raises(sparring.SparringError) as raised:
            train(game, "run", **{"demonstrations": data} | settings)
        assert not Path("run/config.toml").exists()
        return str(raised.value)

    assert "has shape" in refusal(probes.Drift) and str(data) in refusal(probes.Drift)
    assert "holds no saved game" in refusal(Safe, demonstrations="nothing*")
    with monkeypatch.context() as patch:
        patch.setattr(demonstrations, "MAX_MOVES", 15)
        assert "may have 15 moves" in refusal(Safe)
    (data / "data/main_data.hdf5").write_bytes(b"lost")
    assert "Minari cannot read it" in refusal(Safe)
    metadata = json.loads((file := data / "data/metadata.json").read_text())
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    assert "does not state its spaces" in refusal(Safe)


@pytest.mark.long
def test_a_plain_games_teacher_is_a_bot_and_a_wrong_answer_is_named():
    settings = {"teacher": plain_games.timid_nim, "steps": 400, **NO_REWARDS}
    policy = last_policy(train_actor_critic(plain_games.Nim, "run", **settings))
    assert policy.choose(plain_games.Nim(random.Random(0))) == "one"
    with pytest.raises(sparring.SparringError, match=r"The teacher gave 0.*\[1, 2, 3, 4\]"):
        train(Safe, "wrong", teacher=lambda observation, mask: 0)


@pytest.mark.long
def test_a_game_saved_in_the_terminal_teaches_the_persons_moves(cli, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "one")
    status, out, _ = cli("play", NIM, "random", "human", "--seed", 3, "--save", "my games")
    (file,) = Path("my games").iterdir()
    assert status == 0 and f"saved as {file}" in out
    moves = json.loads(file.read_text())["moves"]
    run = train_actor_critic(NIM, "run", demonstrations="my games", steps=4)
    assert len(held_by(run).action) == sum(move["seat"] == 1 for move in moves) > 0


def test_the_first_format_opens_as_people_save_it_and_other_rules_are_named():
    saved = json.loads((DATA / "saved-game-1.json").read_text())
    for move in saved["moves"]:
        move["action"] = 1 - move["action"]  # as if another run had numbered them
    text = json.dumps(saved, indent=2).replace("\n", " \r\n\r\n")
    Path("game.json").write_bytes(text.encode("utf-8-sig"))
    run = partial(train_actor_critic, NIM, steps=4, **{"demonstrations.pretraining": 0})
    clean, messy = (
        held_by(run(out, **{"demonstrations.games": file}))
        for out, file in (("clean", DATA / "saved-game-1.json"), ("messy", "game.json"))
    )
    assert clean.action.tolist() == messy.action.tolist()
    for change, reason in (
        ({"moves": saved["moves"][:-1]}, "not over after its last move"),
        ({"moves": saved["moves"][1:]}, "Move 1, .* is not legal"),
        ({"format": 2}, "Upgrade"),
    ):
        Path("game.json").write_text(json.dumps(saved | change))
        with pytest.raises(sparring.SparringError, match=reason):
            run("refused", **{"demonstrations.games": "game.json"})
