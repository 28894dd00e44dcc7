"""What somebody who comes from Stable-Baselines3 reaches for in Python."""

import re
import sys
from pathlib import Path

import numpy as np
import probes
import pytest
from helpers import metrics, stop_at
from helpers import train_actor_critic as train

import sparring
from sparring.config.settings import RunSettings
from sparring.schema.peer_names import OURS, OURS_ON_POLICY

PAGE = Path(__file__).parents[2] / "docs/guides/from-stable-baselines3.md"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train("gym:CartPole-v1", tmp_path_factory.mktemp("pole") / "run", agent={"frames": 2})


@pytest.mark.long
def test_a_batch_plays_as_its_games_would_alone(run):
    rng, together, alone = np.random.default_rng(0), run.policy(), [run.policy() for _ in range(5)]
    for _ in range(30):
        seen, mask, ended = rng.normal(size=(5, 4)), rng.random((5, 2)) < 0.9, rng.random(5) < 0.3
        mask[:, 1] |= ~mask[:, 0]
        assert together.act(seen, mask).tolist() == list(
            map(sparring.Policy.act, alone, seen, mask)
        )
        together.reset(ended)
        for game in np.flatnonzero(ended):
            alone[game].reset()
    with pytest.raises(sparring.SparringError, match="a row for each of the 5"):
        together.act(seen, [1, 1])
    with pytest.raises(sparring.SparringError, match="had 5 games"):
        together.reset([7])


def test_sampled_moves_follow_the_probabilities_and_the_seed(run):
    policy, seen = run.policy(), np.zeros((4000, 4))
    expected, drawn = policy.probabilities(seen[0])[1], policy.act(seen, sample=True, seed=1)
    assert drawn.mean() == pytest.approx(expected, abs=0.03) and 0.05 < expected < 0.95
    assert np.array_equal(drawn, policy.act(seen, sample=True, seed=1))


@pytest.mark.long
def test_a_curve_is_the_logs_lines_that_have_the_key(run):
    lines = [line for line in metrics(run) if "eval/return" in line]
    episodes, returns = run.curve("eval/return", by="episodes")
    assert episodes.tolist() == [line["episodes"] for line in lines]
    assert returns.tolist() == [line["eval/return"] for line in lines]
    with pytest.raises(sparring.SparringError, match="Did you mean eval/return"):
        run.curve("eval/retrun")


def test_every_callback_is_told_and_only_stop_stops():
    seen = []
    stopped = train(probes.Drift, "run", callback=[stop_at(200), seen.append])
    assert not stopped.finished and seen[-2].step < 200 <= seen[-1].step == stopped.step
    assert train(probes.Drift, "run", callback=[lambda p: False]).finished
    with pytest.raises(sparring.SparringError, match="or a list of them"):
        train(probes.Drift, "other", callback=[print, 3])


def test_a_notebook_gets_one_line_that_is_written_over(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    sparring.train(probes.Drift, "run", steps=64, agent={"kind": "a2c"}, log={"curve": False})
    *_, bar, end = capsys.readouterr().err.split("\n")
    assert bar.count("\r") > 2 and "#################### 100%" in bar and not end


@pytest.mark.parametrize(
    ("settings", "ours"),
    [
        ({"total_timesteps": 5}, "steps"),
        ({"agent": {"buffer_size": 5}}, "agent.replay_size"),
        ({"policy_kwargs": {"net_arch": [8]}}, "agent.network.hidden"),
        ({"agent": {"kind": "ppo", "n_steps": 5}}, "agent.rollout_steps"),
    ],
)
def test_its_settings_are_answered_with_ours(settings, ours):
    with pytest.raises(sparring.SparringError, match=f"Stable-Baselines3's \\w+ is {ours}"):
        sparring.train("gym:CartPole-v1", **settings)


def test_every_answer_names_real_settings_and_is_on_the_page():
    known = {key for key, _ in RunSettings.declared()} | {"game.options"}
    for name, answer in (OURS | OURS_ON_POLICY).items():
        assert set(re.findall(r"(?:agent|game|eval|log|checkpoint)\.[\w.]*\w", answer)) <= known
        assert f"`{name}`" in PAGE.read_text()


@pytest.mark.long
def test_the_pages_example_runs():
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[0], found := {})
    assert found["actions"].shape == (8,) and found["returns"].max() >= 475
