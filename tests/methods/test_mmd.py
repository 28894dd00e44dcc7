"""MMD: that it mixes its play, everywhere, and how exploitable a player is."""

import json
import random

import board_games
import numpy as np
import plain_games
import pyspiel
import pytest
from helpers import last_policy, metrics

import sparring
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.rollouts import Rollout
from sparring.learning.experience.streams import Moves
from sparring.methods.mmd.average_strategy import MOST_OBSERVATIONS, AverageStrategy
from sparring.networks.architecture import Architecture
from sparring.networks.settings import NetworkSettings

pytestmark = pytest.mark.xdist_group("mmd")
KUHN = "openspiel:kuhn_poker"
TINY = {"steps": 64, "parallel_games": 16, "eval.episodes": 2, "log.curve": False, "quiet": True}
TINY["agent.kind"] = "mmd"


@pytest.fixture(scope="module")
def pennies(tmp_path_factory):
    settings = {"steps": 60_000, "agent.rollout_steps": 2, "eval.episodes": 16, "log.curve": False}
    settings["agent.kind"] = "mmd"
    return sparring.train(
        board_games.Pennies, tmp_path_factory.mktemp("mmd"), quiet=True, **settings
    )


def test_it_finds_the_equilibrium_and_the_values_of_unequal_pennies(pennies):
    # The matcher wins 3 on heads and 1 on tails, and else loses 1. So both show heads a third of
    # the time, and the matcher makes 1/3.
    for seat, value in ((0, 1 / 3), (1, -1 / 3)):
        assert pennies.policy().probabilities(seat) == pytest.approx([1 / 3, 2 / 3], abs=0.06)
        assert pennies.policy().values(seat) == pytest.approx([value] * 2, abs=0.3)


def test_its_latest_policy_is_kept_and_it_plays_only_itself(pennies):
    assert pennies.policy().step == pennies.step and pennies.settings["league"]["frozen"] == 0
    assert pennies.best_score == metrics(pennies)[-1]["eval/return"]


def test_it_draws_its_moves_unless_told_not_to(pennies):
    policy, game = pennies.policy(), board_games.Pennies
    drawn = [policy.act(0, seed=seed) for seed in range(300)]
    assert policy.mixes and np.mean(drawn) == pytest.approx(2 / 3, abs=0.12)
    assert drawn[:20] == [policy.act(0, seed=seed) for seed in range(20)]
    assert {policy.act(0) for _ in range(100)} == {0, 1}
    best = f"{pennies.folder}@best"
    assert sparring.evaluate(best, game=game, against=[best])["return"]["p90"] == 1
    assert sparring.evaluate(pennies, game=game, against=[pennies])["return"]["std"] > 1.1
    assert sparring.ensemble([policy] * 2, "mean").mixes


def test_its_export_draws_too(pennies):
    path = sparring.export(pennies, "pennies.onnx")
    import onnxruntime

    mask = np.ones((4000, 2), bool)
    mask[:1000, 1] = False
    feed = {"observation": np.zeros(4000, "f"), "mask": mask}
    actions, _, probs = onnxruntime.InferenceSession(path).run(None, feed)
    assert not actions[:1000].any() and actions.dtype == np.int32
    assert actions[1000:].mean() == pytest.approx(probs[-1, 1], abs=0.05)


@pytest.mark.long
def test_a_trained_reply_reads_a_fixed_move_but_not_the_mixed_one(pennies):
    options = {"game": board_games.Pennies, "steps": 12_000, "episodes": 2000, "quiet": True}
    fixed = sparring.exploit(f"{pennies.folder}@best", **options)
    # It always shows tails, so a reply wins 1 from either seat.
    assert not fixed["exact"] and fixed["exploitability"] == pytest.approx(1, abs=0.05)
    assert sparring.exploit(pennies, **options)["exploitability"] < 0.2


@pytest.mark.parametrize(
    ("game", "known"), [("kuhn_poker", 11 / 24), ("leduc_poker", 2.3736), ("matrix_rps", 0)]
)
def test_random_play_has_its_known_exploitability(game, known, cli):
    _, printed, _ = cli("exploit", "random", f"game.id=openspiel:{game}", "--json")
    assert json.loads(printed) == {"exploitability": pytest.approx(known, abs=1e-4), "exact": True}


def test_a_policys_exploitability_is_what_openspiel_makes_of_its_probabilities():
    from open_spiel.python import policy as policies
    from open_spiel.python.algorithms.exploitability import exploitability

    policy, game = sparring.train(KUHN, "run", **TINY).policy(), pyspiel.load_game("kuhn_poker")
    table = policies.TabularPolicy(game)
    for row, state in zip(table.action_probability_array, table.states, strict=True):
        seen = {"observation": state.information_state_tensor(), "seat": state.current_player()}
        row[:] = policy.probabilities(seen)
    assert sparring.exploit("run")["exploitability"] == pytest.approx(exploitability(game, table))
    assert sparring.exploit("run@0")["exploitability"] == pytest.approx(11 / 24)
    table.action_probability_array[:] = table.action_probability_array.round()
    assert sparring.exploit("run@best")["exploitability"] == pytest.approx(
        exploitability(game, table)
    )


@pytest.mark.long
def test_a_bot_in_a_file_can_be_exploited():
    bot, game = (f"{plain_games.__file__}:{name}" for name in ("timid_nim", "Nim"))
    found = sparring.exploit(bot, game=game, steps=6000, episodes=20, quiet=True)
    assert found["exploitability"] == 1  # it can be beaten from both seats


def test_a_game_for_one_cannot_be_exploited():
    with pytest.raises(sparring.SparringError, match="for one player"):
        sparring.exploit("random", game="gym:CartPole-v1")


def test_no_choice_changes_with_what_is_hidden():
    game = plain_games.FairHighCard
    policy = sparring.train(game, "run", **TINY).policy()
    position = game(random.Random(0))
    chosen, hands = [], set()
    for _ in range(3):
        position.resample(0)
        hands.add(frozenset(position.hands[1]))
        chosen.append([policy.choose(position, seed=seed) for seed in range(12)])
    assert len(hands) > 1 and chosen == [chosen[0]] * 3 and len(set(chosen[0])) > 1


def test_it_starts_a_new_run_of_its_own_kind(pennies):
    heir = sparring.train(board_games.Pennies, "heir", start_from=pennies, **TINY)
    assert heir.settings["agent"]["kind"] == "mmd"
    assert last_policy(heir).probabilities(0) == pytest.approx(pennies.policy().probabilities(0))


def test_the_average_strategy_on_paper():
    def rollout(observations, odds):
        seen, shape = np.array(observations, np.float32), (len(observations), 1)
        moves = Moves((seen.reshape(*shape, 1, 1),), np.ones((*shape, 2), bool), None)
        return Rollout(moves, np.log([[[x, 1, 1]] for x in odds], dtype="f"), None, None, {})

    spec = GameSpec((Leaf((), (1,), "float32"),), actions=2)
    average = AverageStrategy(Architecture(spec, NetworkSettings(), frames=1))
    average.add(rollout([0, 2], [1, 4]), 1.0)
    average.add(rollout([0, 0], [3, 3]), 0.5)
    assert average.rows.mass == pytest.approx(np.array([[1, 0.5], [0.4, 0.1]]))
    average.add(rollout(range(MOST_OBSERVATIONS + 1), [1] * (MOST_OBSERVATIONS + 1)), 0.5)
    average.add(rollout([0], [1]), 0.5)
    assert average.has_overflowed and average.fitted(None, "as they were", None) == "as they were"
