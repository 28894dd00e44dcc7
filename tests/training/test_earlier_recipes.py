"""A recipe that has been tuned again still serves the runs that its earlier form began."""

from pathlib import Path

import pytest
from helpers import SMALL, assert_same_run, stop_at, train

import sparring
from sparring.config.earlier_recipes import recipe_for
from sparring.config.recipes import RECIPE_FOLDER, read_recipe, table_for
from sparring.config.settings import RunSettings

EARLIER = {path.stem: path for path in sorted(RECIPE_FOLDER.glob("earlier/*.toml"))}
SHORT = {"steps": 1024, "quiet": True, "eval.episodes": 2, "game.time_limit": 8, "log.curve": False}


@pytest.mark.parametrize("name", EARLIER)
def test_each_run_gets_the_form_that_it_began_with(name):
    now, then = table_for(name), read_recipe(EARLIER[name])
    assert recipe_for(name, {}) == now != then
    for form in (now, then):
        begun = RunSettings.from_table(form | {"steps": 77}).to_dict()
        assert recipe_for(name, {"steps": 77}, begun) == form


def test_a_run_goes_on_from_its_teachers_stage_and_starts_others(monkeypatch):
    settings = SHORT | {"teacher.budget": 1, "teacher.run.eval.episodes": 2}
    with monkeypatch.context() as as_released:
        for name, path in EARLIER.items():
            as_released.setitem(sparring.config.recipes.RECIPES, name, path)
        sparring.train("maze-distill", "unbroken", **settings)
        sparring.train("maze-distill", "broken", callback=stop_at(512), **settings)
    assert not Path("broken/last.safetensors").exists()
    assert sparring.train("maze-distill", "broken", **settings).finished
    assert_same_run("unbroken", "broken")
    heir = sparring.train("maze-ensemble", "heir", start_from="broken/teacher", **SHORT)
    assert heir.settings["agent"]["network"]["hidden"] == [96, 96, 64]


def test_a_run_that_stopped_in_its_teachers_stage_before_some_settings_existed_goes_on():
    settings = {"teacher.run": SMALL | {"steps": 64}, "steps": 64}
    train("gym:CartPole-v1", "run", callback=stop_at(0), **settings)
    lines = (config := Path("run/config.toml")).read_text().splitlines()
    newer = ("acts_behind", "random_hold", "images")
    config.write_text("\n".join(line for line in lines if not line.startswith(newer)))
    assert sparring.resume("run", quiet=True).finished
