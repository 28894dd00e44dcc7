import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import PROBES, SPARRING, train
from PIL import Image


def test_help_imports_neither_jax_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "sparring", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sparring" in imported and not imported & {"jax", "numba"}
    assert all(name in result.stdout for name in ("list", "train", "resume", "eval", "watch"))


def test_list(cli):
    names = {line.split()[0] for line in cli("list")[1].splitlines()}
    assert {"pacman", "pacman-conv", "cartpole", "lunarlander", "gym:ID", "dqn"} <= names


def test_train_prints_its_choices_and_names_its_folder(cli):
    status, output, errors = cli("train", "gym:sparring/Pacman-v0", "steps=300", "seed=2")
    assert status == 0 and output.startswith("runs/Pacman-v0-seed-2: 300 steps")
    for chosen in ("agent.reward_scale", "agent.network.hidden", "agent.network.channels = last"):
        assert chosen in errors
    assert "steps/s" in errors and "\x1b" not in errors and "\r" not in errors
    assert (
        "Resuming from step 300" in cli("train", "gym:sparring/Pacman-v0", "steps=400", "seed=2")[2]
    )


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*SPARRING, "train", "cartpole", "steps=300"]
    with subprocess.Popen(command, stderr=theirs, env=environment):
        os.close(theirs)  # so that reading fails, and does not hang, if the command dies
        shown = b""
        while b"100%" not in shown:
            shown += os.read(ours, 4096)
    assert all(part in shown.decode(errors="ignore") for part in ("━", "steps/s", "left", "return"))


def test_eval(cli):
    train("pacman", "run")
    words = ["eval", "run", "game.layout=tiny", "--episodes", "30"]
    status, output, _ = cli(*words, "--json")
    result = json.loads(output)
    assert status == 0 and list(result) == ["episodes", "return", "length", "win", "score"]
    assert list(result["win"]) == ["mean", "std", "p10", "p90", "low", "high"]
    assert result["episodes"] == 30 and result["return"] == result["score"]
    assert cli(*words, "--json")[1] == output != cli(*words, "--json", "--seed", "1")[1]
    assert f"{result['win']['mean']:.1%}" in cli(*words)[1]


@pytest.mark.parametrize("game", ["pacman", "gym:CartPole-v1", "gym:sparring/Pacman-v0"])
def test_watch(cli, game):
    assert cli("watch", "random", f"game.id={game}", "--out", "new/a.gif")[:2] == (0, "new/a.gif\n")
    with Image.open("new/a.gif") as gif:
        assert gif.n_frames > 5 and len(gif.convert("RGB").getcolors()) > 3


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train pacmn", "Did you mean pacman?"),
        ("train gym:CartPol-v1", "Did you mean gym:CartPole-v1?"),
        ("train CartPole-v1", "Did you mean gym:CartPole-v1?"),
        ("train gym:LunarLander-v2", "LunarLander-v3"),
        ("train gym:Pendulum-v1", "continuous actions"),
        ("train gym:CartPole-v1 game.options.colour=red", "colour"),
        ("train pacman agent.gama=0.9", "agent.gama. Did you mean agent.gamma?"),
        ("train pacman gamma=0.9", "Did you mean agent.gamma?"),
        ("train pacman agnet.gamma=0.9", "Did you mean agent.gamma?"),
        ("train pacman game.layuot=tiny", "Did you mean game.layout?"),
        ("train pacman game.layout=clasic", "Did you mean classic?"),
        ("train pacman game.ghosts=clever", "game.ghosts = 'clever'"),
        ("train pacman agent.gamma=1.5", "agent.gamma = 1.5"),
        ("train pacman agent.gamma=nan", "agent.gamma = nan"),
        ("train pacman agent.epsilon=2", "agent.epsilon = 2"),
        ("train pacman agent.learning_rate=fast", "agent.learning_rate = 'fast'"),
        ("train pacman agent.n_steps=0", "agent.n_steps = 0"),
        ("train pacman agent.kind=sarsa", "agent.kind = 'sarsa'"),
        ("train pacman agent=dqn", "agent.kind"),
        ("train pacman agent.replay_size=1e11", "GB is available"),
        ("train pacman agent.replay_size=5", "agent.replay_size = 5"),
        ("train pacman eval.metric=fun", "eval.metric = 'fun'"),
        ("train pacman steps=true", "steps = 'true'"),
        ("train pacman steps=-5", "steps = -5"),
        ("train pacman steps=100,000", "steps = 100,000: a comma makes a list. Write thousands"),
        ("train pacman steps=1,500", "Write thousands with no comma or point: 1500."),
        ("train pacman steps=100.000", "steps = 100.000: it should be a valid integer. Write"),
        ("train pacman agent.gamma=0,9", "0,9: it should be a valid number. Write a fraction"),
        ("train pacman agent.epsilon=0,5", "with a point: 0.5."),
        ("train pacman --steps=1024", "A setting takes no dashes: steps=1024"),
        ("train pacman --gamma 0.9", "A setting takes no dashes: agent.gamma=0.9"),
        ("sweep pacman --grid steps=100,000", "a comma makes a list"),
        ("eval random game.id=pacman --episodes 1.000", "no comma or point: 1000."),
        ("train capitals.toml", "game.ID. Did you mean game.id?"),
        ("train layout.toml", "'Tiny' is neither a file nor one of"),
        ("train points.toml", "steps = 100.000: it should be a valid integer. Write"),
        ("train commas.toml", "steps = 100,000"),
        ("train pacman steps", "key=value"),
        ("train pacman start_from=nowhere", "nowhere"),
        ("train pacman --outt here", "--outt"),
        ("train pacman --out broken.toml", "broken.toml"),
        ("train missing.toml", "missing.toml"),
        ("train broken.toml", "line 1"),
        ("train missing.py:Game", "missing.py"),
        ("train broken.py:Game", "SyntaxError"),
        ("train PROBES", "probes.py:NAME"),
        ("train PROBES:Stedy", "Did you mean Steady?"),
        ("resume nowhere", "not a run folder"),
        ("eval nowhere", "nowhere"),
        ("eval broken.toml", "not a Sparring policy"),
        ("eval random", "game.id"),
        ("eval random game.id=pacman --episodes 0", "episodes = 0"),
        ("eval random game.id=pacman seed=1", "not seed"),
        ("watch random game.id=pacman --out film.mp4", ".gif"),
        ("watch random game.id=PROBES:Steady", "cannot be watched"),
        ("trian pacman", "trian"),
    ],
)
def test_a_mistake_gets_a_short_message_with_its_cause(cli, command, cause):
    Path("broken.toml").write_text("steps = = 5")
    Path("capitals.toml").write_text('[game]\nID = "pacman"')
    Path("layout.toml").write_text('[game]\nid = "pacman"\nlayout = "Tiny"')
    Path("points.toml").write_text('game.id = "pacman"\nsteps = 100.000')
    Path("commas.toml").write_text('game.id = "pacman"\nsteps = 100,000')
    Path("broken.py").write_text("def Game(:")
    status, output, errors = cli(*(word.replace("PROBES", str(PROBES)) for word in command.split()))
    assert (status, output) == (2, "")
    assert cause in errors and len(errors) < 600
    assert not list(Path().glob("runs/*"))
