import pytest

from sparring.cli.arguments import read_assignments
from sparring.config.parsing import parse_settings
from sparring.config.recipes import RECIPES, table_for
from sparring.config.request import training_request
from sparring.schema.settings import merge


def settings_of(what, *words):
    return parse_settings(merge(table_for(what), read_assignments(words)))


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_survive_a_round_trip(name):
    table = settings_of(name).to_dict()
    assert parse_settings(table).to_dict() == table


def test_values_as_people_type_them():
    words = ["steps=1e5", "agent.double=False", "agent.network.hidden=8,4", "agent.gamma=.5"]
    settings = settings_of("gym:FrozenLake-v1", *words, "game.options.is_slippery=False")
    assert (settings.steps, settings.agent.double, settings.agent.gamma) == (100_000, False, 0.5)
    assert settings.agent.network.hidden == (8, 4)
    assert settings.game.options == {"is_slippery": False}


def test_commas_and_points_stand_where_they_have_one_meaning():
    words = ["agent.network.hidden=128,256", "agent.huber_delta=1.500", "agent.epsilon=1.000"]
    settings = settings_of("gym:Taxi-v4", *words, "game.options.g=9.810", "game.options.at=1,2")
    assert (settings.agent.network.hidden, settings.agent.huber_delta) == ((128, 256), 1.5)
    assert settings.agent.epsilon.is_always(1)
    assert settings.game.options == {"g": 9.81, "at": "python-literal:(1, 2)"}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("agent.epsilon=0.2", (0.2, 0.2, 1)),
        ("agent.epsilon.end=0.5", (1, 0.5, 0.15)),
        ("agent.epsilon={start=0.9, end=0.5}", (0.9, 0.5, 1)),
    ],
)
@pytest.mark.parametrize("below", [[], ["agent.epsilon={start=1, end=0.3, over=0.15}"]])
def test_a_schedule_can_be_replaced_or_adjusted(below, word, expected):
    epsilon = settings_of("pacman" if below else "cartpole", *below, word).agent.epsilon
    assert (epsilon.start, epsilon.end, epsilon.over) == expected


def test_auto_undoes_a_recipes_choice():
    assert settings_of("pacman", "agent.reward_scale=auto").agent.reward_scale is None


def test_a_recipe_as_windows_saves_it_with_paths_beside_it(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.lay").write_text("%%%%\n%P.%\n%%%%\n")
    text = '\ufeff\r\n steps = 5  \r\n[game]\r\nid = "pacman"\r\nlayout = "a.lay"\r\n\r\n'
    (tmp_path / "mine/recipe.toml").write_bytes(text.encode())
    settings = settings_of("mine/recipe.toml")
    assert (settings.steps, settings.game.layout) == (5, "%%%%\n%P.%\n%%%%\n")


def test_the_classic_pacman_set_up_can_be_written_down():
    classic = [
        "agent.gamma=1",
        "agent.replay_size=300000",
        "agent.warmup=1000",
        "agent.epsilon={start=1, end=0.1, over=300000}",
        "agent.learning_rate=2.5e-5",
    ]
    agent = settings_of("pacman-conv", *classic).agent
    assert agent.network.convolutions == ((32, 3, 1), (64, 3, 1), (64, 3, 1))
    assert (agent.frames, agent.loss, agent.opening_moves) == (2, "huber", 10)
    assert agent.epsilon.at(150_000, horizon=10) == pytest.approx(0.55)


def test_a_choice_may_be_in_another_letter_case():
    typed = {"agent": {"kind": "DQN", "loss": "Huber"}}
    agent = training_request("cartpole", "run", typed)[0].settings.agent
    assert (agent.kind, agent.loss) == ("dqn", "huber")
    assert agent.epsilon == training_request("cartpole", "run", {})[0].settings.agent.epsilon
