"""The wheel, and the docs."""

import inspect
import json
import os
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import sparring
from sparring.runtime.kernels import KERNEL_SOURCES

ROOT = Path(__file__).parent.parent


def test_the_wheel_trains_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    source = ROOT / "src"
    for file in source.rglob("*.*"):  # layouts, recipes and templates too
        assert file.suffix == ".pyc" or ("site" / file.relative_to(source)).exists()
    run = "s.train('cartpole-ppo', steps=64, log={'curve': False})"  # no kernel to compile afresh
    code = f"import sparring as s; print(s.__file__, {run}.finished)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == [str(tmp_path / "site/sparring/__init__.py"), "True"]


@pytest.mark.parametrize("name", ["settings", "api"])
def test_the_generated_pages_are_current(name):
    page = runpy.run_path(str(ROOT / f"docs/generate_{name}.py"))["page"]()
    assert (ROOT / f"docs/reference/{name}.md").read_text() == page, "run `make docs`"


def test_every_public_function_documents_its_arguments_result_and_errors():
    functions = [getattr(sparring, name) for name in sparring.__all__ if name.islower()]
    for function in [*functions, sparring.Policy.act, sparring.Policy.choose]:
        arguments, rest = inspect.getdoc(function).split("Args:")[1].split("Returns:")
        named = re.findall(r"\w+", " ".join(re.findall(r"^    (\w[\w, ]*):", arguments, re.M)))
        assert set(named) == inspect.signature(function).parameters.keys() - {"self"}, function
        assert "Raises:\n    SparringError: " in rest


def test_settings_and_the_fast_module_load_without_jax():
    code = "import sparring, sparring.config.settings, sys; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{code}; sparring.fast.Game"], check=True)


@pytest.mark.long
def test_the_tutorial_game_is_learnt(tmp_path):
    page = (ROOT / "docs/tutorials/your-own-game.md").read_text()
    game, usage, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "nim.py").write_text(game)
    subprocess.run([sys.executable, "-c", usage], check=True)
    assert sparring.evaluate("runs/nim", game="nim.py:Nim")["win"]["mean"] == 1


@pytest.mark.long
def test_the_card_game_tutorials_game_is_learnt(tmp_path, cli):
    page = (ROOT / "docs/tutorials/card-game.md").read_text()
    (tmp_path / "bluff.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    training, arena = (line.split()[1:] for line in re.findall(r"```sh\n(.*)\n```", page))
    assert cli(*training)[0] == 0
    _, over_weaker, over_random = json.loads(cli(*arena, "--json")[1])["cross"][0]
    assert over_weaker > 0.5 and over_random > 0.5


@pytest.mark.long
def test_the_board_game_tutorial_quotes_its_game_and_its_commands_run(tmp_path, cli):
    page = (ROOT / "docs/tutorials/board-game.md").read_text()
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/azul.py").write_text(source := (ROOT / "examples/azul.py").read_text())
    *quotes, _ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(quotes) == 4 and all(quote in source for quote in quotes)
    _, training, arena = (line.split()[1:] for line in re.findall(r"```sh\n(.*)\n```", page))
    status, printed, _ = cli(*training, "steps=1", "eval.episodes=1", "agent.play_simulations=0")
    assert status == 0 and "against greedy" in printed
    assert cli(*arena[:-1], 1)[0] == 0


@pytest.mark.long
def test_the_example_sequence_runs(tmp_path):
    (recipe,) = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/guides/continual.md").read_text(), re.DOTALL
    )
    (tmp_path / "poles.toml").write_text(recipe)
    run = sparring.train("poles.toml", steps=9600, eval={"episodes": 4}, log={"curve": False})
    assert run.continual["steps"] == [6400, 9600]
    assert run.continual["matrix"][0][0] > 3 * run.continual["untrained"][0]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {file}#{anchor}"


def test_numbas_cache_key_covers_every_kernel():
    package = ROOT / "src/sparring"
    keyed = {path for pattern in KERNEL_SOURCES for path in package.glob(pattern)}
    files = {path for path in package.rglob("*.py") if re.search(r"@\w*kernel\b", path.read_text())}
    assert len(files) > 10 and files <= keyed
