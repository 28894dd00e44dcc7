"""The pages show what the benchmarks' files hold, and those files say what was measured."""

import re
from dataclasses import replace

import pytest

from benchmarks import records
from benchmarks.catalog import BENCHMARKS
from benchmarks.cells import each, margin, mean_and_span, span
from benchmarks.measure import ROOT
from benchmarks.records import Benchmark, Case
from benchmarks.strength.continual import gap_closed
from docs.generate_results import BLOCK, PAGES, figures, filled
from sparring.config.recipes import RECIPES, table_for


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_pages_show_the_figures_in_the_files(page):
    text = page.read_text(encoding="utf-8")
    assert 0 < len(BLOCK.findall(text)) == text.count("<!-- figures")
    assert text == filled(page), "run `make docs`"


@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_figure_is_shown_once_and_is_of_committed_code(name):
    pages = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert BLOCK.findall(pages).count(name) == 1
    assert not BENCHMARKS[name].missing()
    for record in BENCHMARKS[name].records():
        assert BENCHMARKS[name].is_current(record) and record.processor
        assert not record.commit.endswith("+"), "commit the code, and then measure it"


def written_by_hand(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    return re.sub(r"(?ms)^```.*?^```|^    [^\n]*|`[^`\n]*`", "", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_of_figures_has_no_percentage_or_table_of_numbers_of_its_own(page):
    assert not re.findall(r"\d+%(?! interval)|\| [\d.,]+ \|", written_by_hand(page))


def test_no_other_page_gives_a_measured_result():
    result = r"\b(?:wins|won|scores|scored|reaches|takes|took) (?:about |under )?[\d.,]+"
    result += r"(?: to [\d.,]+)?(?:%| (?:ms|s|seconds|minutes|MB)\b)"
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    found = {page.name: re.findall(result, written_by_hand(page), re.IGNORECASE) for page in pages}
    limits = {"your-own-game.md": ["takes 15 seconds"]}  # after which a slow call gets a notice
    assert {name: x for name, x in found.items() if x} == limits


def test_every_recipe_has_a_figure():
    cases = (case for benchmark in BENCHMARKS.values() for case in benchmark.cases.values())
    measured = {case.settings.get("what") for case in cases} & set(RECIPES)
    teachers = {table_for(name).get("teacher", {}).get("recipe") for name in measured}
    assert set(RECIPES) <= measured | teachers


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    """A benchmark whose figure is its seed plus a setting, with a recipe of its own."""
    for name in ("RESULTS", "RECIPES"):
        monkeypatch.setattr(records, name, tmp_path)
    monkeypatch.setattr(records, "commit", lambda: "abc")  # a source archive has no history
    (tmp_path / "mine.toml").write_text("steps = 1")
    levels = {"naive": 10, "own": 40, "multitask": 50}
    cases = {name: Case({"what": "mine", "level": x}, seeds=[0, 1]) for name, x in levels.items()}
    benchmark = Benchmark("made-up", lambda n, _, what, level: {"final": n + level}, cases, list)
    for run in reversed(benchmark.missing()):
        benchmark.renew(*run)
    return benchmark


def test_a_run_is_kept_once_in_the_order_of_the_seeds(made_up):
    made_up.renew("own", 0)
    assert made_up.figures("own") == [{"final": 40}, {"final": 41}] and not made_up.missing()
    assert gap_closed(made_up, "own") == 0.75


def test_a_figure_goes_stale_with_its_settings_or_its_recipe(made_up, tmp_path):
    changed = made_up.cases | {"own": Case({"what": "mine", "level": 0}, seeds=[0])}
    assert replace(made_up, cases=changed).missing() == [("own", 0)]
    (tmp_path / "mine.toml").write_text("# A comment changes nothing\nsteps = 1")
    assert not made_up.missing()
    (tmp_path / "mine.toml").write_text("steps = 2")
    assert len(made_up.missing()) == 6


def test_a_case_ignores_what_it_sets_for_itself(made_up, tmp_path):
    case = {"what": "mine", "settings": ["agent.kind=ppo"]}
    digests = []
    for agent in ("kind = 'dqn'", "kind = 'a2c'", "gamma = 1"):
        (tmp_path / "mine.toml").write_text(f"[agent]\n{agent}")
        digests.append(records.recipe_digest(case))
    assert digests[0] == digests[1] != digests[2]


def test_a_table_is_not_written_with_a_seed_missing(made_up, monkeypatch):
    more = made_up.cases | {"own": replace(made_up.cases["own"], seeds=[0, 1, 2])}
    monkeypatch.setitem(BENCHMARKS, "made-up", replace(made_up, cases=more))
    with pytest.raises(LookupError, match=r"lacks 1 of its runs.*made-up --missing"):
        figures("made-up")


def test_how_seeds_are_written():
    assert each([0.5, 0.25], ".0%") == "50%; 25%" and each([3, 3], "d") == "3 on each"
    assert span([3, 1, 2], "d") == "1 to 3" and span([1], "d") == "1"
    assert margin([{"low": 0.4, "high": 0.5}, {"low": 0.1, "high": 0.3}]) == "±10%"
    assert mean_and_span([1000, 2000, 6000]) == "3,000 (1,000 to 6,000)"
