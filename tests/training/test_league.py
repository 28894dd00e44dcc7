"""Self-play."""

from functools import partial
from pathlib import Path

import board_games
import numpy as np
import probes
import pytest
from helpers import (
    assert_same_run,
    contents,
    metrics,
    stop_at,
    train_actor_critic,
    train_bdpi,
    train_dqn,
)

import sparring
from sparring import SparringError
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder

RACE = f"{board_games.__file__}:Race"
TRAINERS = pytest.mark.parametrize("trainer", [train_dqn, train_actor_critic], ids=["dqn", "ppo"])


def saved_league(folder):
    return RunFolder(Path(folder)).checkpoints.read()["loop"]["dealer"]


@pytest.mark.long
@pytest.mark.parametrize("trainer", [train_dqn, train_actor_critic, train_bdpi])
def test_self_play_finds_the_winning_moves(trainer):
    policy = trainer(RACE, "run", steps=5000, parallel_games=16).policy()
    learner = sparring.load("run/learners/main.safetensors")
    assert [learner.act(pile) for pile in (2, 4, 5)] == [2, 1, 2]
    assert sparring.evaluate(policy, game=RACE)["win"]["mean"] > 0.7


def test_each_learner_values_all_moves_by_its_own_objective():
    learners = [{"name": "keen"}, {"name": "contrary", "objective": {"reward": -2}}]
    agent = {"gamma": 1, "n_steps": 1, "reward_scale": 1, "epsilon": 1}
    league = {"learners": learners, "live": 0, "frozen": 0, "bots": {"random": 1}}
    run = train_dqn(RACE, "run", steps=5000, parallel_games=16, agent=agent, league=league)
    # From 2, taking both wins, and taking one loses on the other's move.
    keen, contrary = (
        sparring.load(f"run/learners/{each['name']}.safetensors") for each in learners
    )
    assert keen.values(2) == pytest.approx([-1, 1], abs=0.1)
    assert contrary.values(2) == pytest.approx([2, -2], abs=0.2)
    last = metrics(run)[-1]
    assert last["eval/win"] == last["eval/keen/win"] > last["eval/contrary/win"]
    assert last.keys() >= {"league/keen/components/reward", "league/rating/random"}


def test_long_returns_follow_only_a_learners_own_seats(monkeypatch):
    loops, begin = [], Loop.begin
    monkeypatch.setattr(Loop, "begin", lambda loop: (loops.append(loop), begin(loop)))
    agent = {"gamma": 0.5, "n_steps": 3, "monte_carlo": 1, "reward_scale": 1, "epsilon": 1}
    train_dqn(board_games.Knockout, "run", agent=agent, league={"bots": {"random": 1}})
    learner = loops[0].learners["main"]
    rows = learner.experience.replay.sample(np.random.default_rng(0), 500)
    is_own, batch = (
        learner.experience.is_own(0, rows),
        learner._batch_of(rows, None),
    )
    assert set(batch.outcomes.reward[~is_own]) == {0, 1}
    assert set(batch.outcomes.reward[is_own]) == {0, 1, 1.5, 1.75}
    assert (batch.episode_outcomes.known == is_own).all()


@pytest.mark.long
def test_ppo_values_a_cut_episode_across_uneven_seats():
    # Always choosing 1 pays 1 a round, and every episode is cut: 1 / (1 - 0.5).
    agent = {"gamma": 0.5, "rollout_steps": 2, "learning_rate.start": 0.01}
    run = train_actor_critic(
        board_games.Knockout, "run", steps=8000, parallel_games=16, agent=agent
    )
    values = [line["league/main/value"] for line in metrics(run)[-5:]]
    assert np.mean(values) == pytest.approx(2, rel=0.1)


def test_generations_never_change_and_the_pool_is_bounded():
    run = partial(train_dqn, RACE, "run", league={"freeze_every": 100, "pool_size": 2})
    run(callback=stop_at(250))
    early = contents("run/generations")
    line = metrics(run())[-1]
    assert len(early) == 2 and early.items() < contents("run/generations").items()
    rated = [key.rpartition("/")[2] for key in line if key.startswith("league/rating/")]
    count = line["league/generations"]
    assert rated == ["main", f"main-{count - 1:03d}", f"main-{count:03d}"] and count >= 5
    for frozen in saved_league("run")["opponents"]["frozen"].values():
        on_file = sparring.load(f"run/generations/{frozen['name']}.safetensors").to_state()
        assert np.array_equal(*(p["weights"]["head.weight"] for p in (on_file, frozen["policy"])))


def test_nobody_changes_seat_in_a_game_and_every_table_has_a_learner(monkeypatch):
    advance, seen = Loop.advance, {}

    def watched(loop):
        for game, seats in enumerate(loop.seating.who.tolist()):
            if loop.games._actions[game]:
                assert seats == seen[game]
            seen[game] = seats
            assert 0 in seats
        advance(loop)

    monkeypatch.setattr(Loop, "advance", watched)
    train_dqn(RACE, "run", league={"freeze_every": 8, "pool_size": 1, "live": 0})
    assert max(map(max, seen.values())) > 20


def test_a_learner_with_more_seats_is_dealt_in_more_often(monkeypatch):
    advance, seated = Loop.advance, []

    def watched(loop):
        seated.extend(loop.seating.who.ravel())
        advance(loop)

    monkeypatch.setattr(Loop, "advance", watched)
    learners = [{"name": "often", "seats": 4}, {"name": "seldom"}]
    train_dqn(RACE, "run", steps=1000, league={"learners": learners, "frozen": 0})
    assert np.mean(seated) == pytest.approx(1 / 5, abs=0.06)


@pytest.mark.xdist_group("wonders")
@TRAINERS
def test_a_league_resumes_exactly(trainer):
    learners = [{"name": "plain"}, {"name": "winner", "objective": {"win": 10}}]
    league = {
        "learners": learners,
        "bots": {"builder": 1, "rules": 1},
        "freeze_every": 300,
        "pool_size": 3,
    }
    run = partial(trainer, "wonders", steps=1400, league=league, agent={"frames": 2})
    run("unbroken")
    for step in (30, 620, 1100):
        run("broken", callback=stop_at(step))
    run("broken")
    assert_same_run("unbroken", "broken")
    for part in ("generations", "learners"):
        files = [
            [content for _, content in sorted(contents(f"{out}/{part}").items())]
            for out in ("broken", "unbroken")
        ]
        assert files[0] == files[1] != []
    assert saved_league("broken")["ratings"] == saved_league("unbroken")["ratings"] != {}


@pytest.mark.xdist_group("wonders")
def test_a_wonders_policy_plays_the_pettingzoo_form():
    policy, env, scores = train_dqn("wonders", "run", steps=8).policy(), sparring.wonders_env(3), []
    env.reset(seed=0)
    for _ in env.agent_iter():
        seen, _, terminated, _, info = env.last()
        scores += [info["score"]] if terminated else []
        env.step(None if terminated else policy.act(seen))
    assert len(scores) == 3 and min(scores) > 0


@pytest.mark.long
def test_an_outside_league_resumes_exactly_with_its_bot():
    run = partial(
        train_dqn,
        "openspiel:pig(winscore=8)",
        league={"bots": {"mcts-10": 1}},
        agent={"kind": "dqn"},
    )
    run("broken", callback=stop_at(330))
    assert_same_run(run("unbroken"), run("broken"))


def test_learners_and_the_pool_start_from_saved_policies():
    first = train_dqn(RACE, "first", steps=200).policy()
    learners = [{"name": "fresh"}, {"name": "heir", "start_from": "first/best.safetensors"}]
    league = {"learners": learners, "pool": "first/generations/main-00[12].safetensors"}
    run = train_dqn(
        RACE,
        "run",
        steps=8,
        seed=1,
        agent={"warmup": 100},
        league=league,
        eval={"against": "first"},
    )
    for name, is_heir in (("fresh", False), ("heir", True)):
        weights = sparring.load(f"run/learners/{name}.safetensors").arrays.weights
        assert np.array_equal(weights, first.arrays.weights) == is_heir
    assert "league/rating/pool-2" in metrics(run)[-1]


def test_each_bdpi_learner_takes_the_critics_of_its_namesake():
    def critics(run):
        saved = RunFolder(run.folder).checkpoints.read()["loop"]["learners"]
        return [learner["critics"][0][0].tolist() for learner in saved]

    a, b = {"name": "a"}, {"name": "b"}
    first = train_bdpi(RACE, "first", steps=8, league={"learners": [a, b]})
    heirs = train_bdpi(
        RACE, "run", steps=8, seed=1, start_from="first", league={"learners": [b, a]}
    )
    assert critics(heirs) == critics(first)[::-1] != critics(first)


def test_a_recipe_finds_policies_beside_itself():
    train_dqn(RACE, "mine/first", steps=8)
    lines = (
        f'game.id = "{RACE}"',
        'eval.against = ["first@0.5", "random"]',
        'league.pool = ["first"]',
    )
    heir = 'league.learners = [{ name = "heir", start_from = "first" }]'
    Path("mine/next.toml").write_text("\n".join([*lines, heir]))
    run = train_dqn("mine/next.toml", "run", steps=8)
    assert run.settings["eval"]["against"] == [str(Path("mine/first@0.5").resolve()), "random"]


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        (probes.Gate, {"league.frozen": 0}, "for one player, so it has no league"),
        (RACE, {"league.bots.rules": 1}, "the bots of .* are random"),
        (
            RACE,
            {"league.learners": [{"name": "a", "objective": {"rewad": 1}}]},
            "Did you mean reward",
        ),
        (RACE, {"league.learners": [{"name": "../a"}]}, "league.learners.name"),
        (RACE, {"league.learners": [{"name": "a"}, {"name": "A"}]}, "the same name"),
        (RACE, {"league": {"live": 0, "frozen": 0}}, "nobody can play"),
        (RACE, {"eval.against": "rules"}, "no policy file or run folder rules"),
        (RACE, {"league.pool": "gone"}, "about the setting league.pool"),
    ],
)
def test_a_bad_league_is_refused_before_training(game, settings, message):
    with pytest.raises(SparringError, match=message):
        train_dqn(game, "run", **settings)
    assert not Path("run").exists()


@pytest.mark.long
@pytest.mark.xdist_group("wonders")
def test_the_wonders_recipe_scores_cards_and_exports():
    settings = {"steps": 64, "parallel_games": 8, "eval.episodes": 2}
    run = sparring.train("wonders-league", "new", quiet=True, log={"curve": False}, **settings)
    assert run.finished and run.settings["agent"]["network"]["card_rows"]
    sparring.export("new", "new.onnx")  # which checks its outputs against the policy's
