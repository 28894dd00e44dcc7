import re
import shutil
from functools import partial
from pathlib import Path

import own_parts
import probes
import pytest
from gymnasium import spaces
from helpers import PROBES, assert_same_run, last_policy, metrics, stop_at, train

import sparring
from sparring import SparringError

PARTS = own_parts.__file__


@pytest.mark.long
def test_an_own_network_learns_the_known_values():
    agent = {"network": own_parts.Plain, "gamma": 0.5, "n_steps": 1}
    train(probes.Clock, "run", steps=4000, agent=agent)
    policy = sparring.load("run/last.safetensors", network=f"{PARTS}:Plain")
    assert [policy.values(t).max() for t in range(3)] == pytest.approx([1.75, 1.5, 1], abs=0.05)
    assert policy.parameters == 4 * 32 + 32 + 32 * 2 + 2


def test_it_gets_a_dict_for_an_observation_with_parts():
    space = spaces.Dict(card=spaces.Discrete(3), place=spaces.Tuple([spaces.Box(0, 1, (4,))]))
    agent = {"network": own_parts.ForParts, "frames": 2, "members": 2}
    assert train(partial(probes.Signal, space), "run", steps=2000, agent=agent).best_score == 1


def test_an_extra_loss_moves_the_optimum_as_on_paper():
    """Each action is taken half the time, so (q - 1) / 2 + 0.25 (q - 3) = 0 at q = 5 / 3."""
    agent = {"extra_loss": own_parts.pull_to_three, "extra_weight": 0.25}
    agent |= {"reward_scale": 1, "epsilon": 1}
    run = train(partial(probes.Steady, 1, True), "run", steps=3000, agent=agent)
    assert last_policy(run).values([1]) == pytest.approx([5 / 3] * 2, abs=0.05)
    assert metrics(run)[-1]["agent/extra_loss"] == pytest.approx((4 / 3) ** 2, abs=0.1)


@pytest.mark.long
def test_a_run_resumes_exactly_whichever_way_its_code_is_named(capsys):
    files = {"network": f"{PARTS}:Plain", "extra_loss": f"{PARTS}:uses_everything"}
    callables = {"network": own_parts.Plain, "extra_loss": own_parts.uses_everything}
    game = f"{PROBES}:Drift"
    train(game, "unbroken", agent=files)
    train(game, "run", agent=callables, callback=stop_at(100))
    with pytest.raises(SparringError, match=r"agent\.network\.code=FILE\.py:NAME"):
        sparring.resume("run")
    train(game, "run", agent=callables, callback=stop_at(200))
    train(game, "run", agent=files, callback=stop_at(300))
    sparring.resume("run", quiet=True)
    assert f"Importing {PARTS}:Plain" in capsys.readouterr().err
    assert_same_run("unbroken", "run")


@pytest.mark.long
def test_a_policy_loads_only_when_the_code_is_named_again(cli):
    Path("net.py").write_text(Path(PARTS).read_text())
    train("gym:CartPole-v1", "run", agent={"network": "net.py:Plain"})
    Path("net.py").write_text("open('sprung', 'w').close()")
    for words in (["eval", "run"], ["export", "run/best.safetensors", "--out", "a.onnx"]):
        status, _, errors = cli(*words)
        assert status == 2 and "'Plain'" in errors and "--network FILE.py:NAME" in errors
    assert (
        not Path("sprung").exists() and b"net.py" not in Path("run/best.safetensors").read_bytes()
    )
    assert cli("eval", "run", "--network", f"{PARTS}:Plain", "--episodes", 2)[0] == 0
    with pytest.raises(SparringError, match=r"is \(33, 4\) in the code and \(32, 4\)"):
        sparring.load("run", network=own_parts.wider)


@pytest.mark.long
def test_own_networks_join_teach_and_start_runs():
    networks = [own_parts.Plain, own_parts.wider]
    runs = [train(probes.Drift, net.__name__, agent={"network": net}) for net in networks]
    sparring.ensemble(runs, network=networks).save("team.safetensors")
    assert len(sparring.load("team.safetensors", network=networks[::-1]).members) == 2
    teacher = {"policies": "Plain", "network": own_parts.Plain}
    train(probes.Drift, "student", teacher=teacher, callback=stop_at(100))
    assert train(probes.Drift, "student", teacher=teacher).comparison
    assert train(probes.Drift, "warm", start_from="Plain", agent={"network": own_parts.Plain})


@pytest.mark.long
def test_a_recipe_finds_code_beside_it():
    Path("lab").mkdir()
    shutil.copy(PARTS, "lab/parts.py")
    Path("lab/a.toml").write_text(
        'game.id = "gym:CartPole-v1"\n'
        'agent = {network = "parts.py:Plain", extra_loss = "parts.py:pull_to_three"}'
    )
    assert "agent/extra_loss" in metrics(train("lab/a.toml", "run"))[-1]


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("network", "too_many_outputs", r"gives shape \(3,\).*shape \(2,\)"),
        ("network", "too_many_inputs", r"raised TypeError.*own_parts.py, line \d+"),
        ("network", "no_module", "no equinox.Module"),
        ("network", "raises", r"called with \(shape, actions, key\), raised TypeError"),
        ("network", "Plane", "Did you mean Plain"),
        ("extra_loss", "wrong_shape", r"has shape \(32, 2\)"),
        ("extra_loss", "raises", r"raised AttributeError.*own_parts.py, line \d+"),
    ],
)
def test_mistakes_in_the_code_are_named(key, name, message):
    with pytest.raises(SparringError, match=message):
        train(probes.Drift, "run", agent={key: f"{PARTS}:{name}"})


@pytest.mark.long
def test_the_docs_example_learns(cli):
    page = (Path(__file__).parents[2] / "docs/guides/your-own-parts.md").read_text()
    Path("parts.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    for command in re.findall(r"^    sparring (.*)", page, re.MULTILINE):
        assert cli(*command.split())[0] == 0
    result = sparring.evaluate("runs/mine", network="parts.py:Residual", episodes=20)
    assert result["return"]["mean"] > 150  # random play lasts about 22 moves
