import json
import re
import shutil
from pathlib import Path

import board_games
import numpy as np
import probes
import pytest
from browsing import CUT_OFF, NASTY, chromium, watched_tab
from helpers import stop_at, train, train_dqn

import sparring
from sparring.experiments.report.charts import Scale, curve_of
from sparring.experiments.report.run_groups import find_records, studies_of


@pytest.fixture
def page():
    with chromium() as browser, watched_tab(browser) as tab:
        yield tab


def copy_of(run, folder, seed=0, gamma=0.99, score=None):
    """A run with another seed, discount or last score, without the wait."""
    shutil.copytree(run, folder)
    config, log = Path(folder, "config.toml"), Path(folder, "metrics.jsonl")
    text = config.read_text().replace("seed = 0", f"seed = {seed}")
    config.write_text(text.replace("gamma = 0.99", f"gamma = {gamma}"))
    if score is not None:
        *lines, last = log.read_text().splitlines()
        lines.append(json.dumps(json.loads(last) | {"eval/return": score}))
        log.write_text("\n".join(lines) + "\n")


@pytest.mark.long
def test_settings_are_compared_over_seeds_in_a_browser(page):
    run = train("pacman", "first", agent={"gamma": 0.99}, eval={"metric": "return"})
    for gamma, scores in {0.5: [1, 2, 3, 90], 0.9: [2, 4, 6, 8]}.items():
        for seed, score in enumerate(scores):
            copy_of(run, f"study/{gamma}/{seed}", seed, gamma, score)
    page.goto(sparring.report("study").resolve().as_uri())
    rows = [row.split("\t") for row in page.locator(".scores tr:has(td)").all_inner_texts()]
    assert [row[:3] for row in rows] == [["gamma=0.9", "4", "5.000"], ["gamma=0.5", "4", "2.500"]]
    chances = [text[:3] for text in page.locator(".chances td[class]").all_inner_texts()]
    assert chances == ["66%", "34%"]  # 1.5 + 3 + 3 + 3 of 16
    assert page.locator(".settings tr").first.inner_text().split() == ["Setting", "agent.gamma"]
    assert page.locator(".replay img").evaluate("picture => picture.naturalWidth") > 0

    for switch, axis in {"Time": "seconds", "Episodes": "episodes", "Steps": "steps"}.items():
        page.locator(".switch").get_by_text(switch).click()
        assert axis in page.locator(".chart:visible").text_content()
    page.locator(".switch").get_by_text("Training").click()
    assert page.locator(".chart.train:visible").count() == 1
    page.locator(".switch").get_by_text("Evaluation").click()
    assert page.locator(".series:visible polygon").count() == 2
    page.locator(".legend").get_by_text("gamma=0.5").click()
    assert page.locator(".series:visible").count() == 1
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert (
        page.evaluate(CUT_OFF) == 0
        and page.locator(".up span:visible").first.bounding_box()["height"] > 12
    )
    assert page.locator(".verdict").inner_text().startswith("4 seeds cannot tell these apart")


@pytest.mark.long
def test_names_and_settings_stay_text_and_unsound_runs_are_listed(page):
    def labelled(label):
        return probes.Steady()

    for number in range(2):
        options = {"options": {"label": f"{NASTY}</style></title>{number}"}}
        run = train(labelled, f"{NASTY}/{NASTY}{number}", game=options)
    train(probes.Steady, f"{NASTY}/stopped", callback=stop_at(100))
    harms = {"config.toml": b"= <b>", "metrics.jsonl": b"[1]\n", "best.safetensors": b"x"}
    harms[f"checkpoints/step-{600:013d}.safetensors"] = b""
    for number, (file, content) in enumerate(harms.items()):
        Path(shutil.copytree(run, f"{NASTY}/harmed{number}"), file).write_bytes(content)
    Path(shutil.copytree(run, f"{NASTY}/short"), "metrics.jsonl").write_text("")
    shutil.rmtree(Path(shutil.copytree(run, f"{NASTY}/tidied"), "checkpoints"))

    page.goto(sparring.report([NASTY, run], "out/page.html").resolve().as_uri())
    assert page.title().startswith(NASTY) and page.locator("img, script").count() == 0
    assert f"{NASTY}</style></title>1" in page.locator(".settings").first.inner_text()
    rows = [row.split("\t") for row in page.locator("#runs tr:has(td)").all_inner_texts()]
    states = {name.removeprefix(f"{NASTY}/"): state for name, state, *_ in rows}
    assert states == {
        **dict.fromkeys([f"{NASTY}0", f"{NASTY}1", "tidied"], "finished"),
        **dict.fromkeys([*(f"harmed{n}" for n in range(4)), "short"], "damaged"),
        "stopped": "unfinished",
    }
    assert "metrics.jsonl is damaged at line 1" in page.locator("#runs").inner_text()
    assert str(Path.cwd()) not in page.content()


@pytest.mark.long
def test_ratings_and_the_forgetting_matrix(page):
    train_dqn(board_games.Race, "runs/league", steps=2000)
    tasks = [{"game": {"options": {"reward": reward}}} for reward in (1, 30)]
    train_dqn(probes.Steady, "runs/tasks", continual={"tasks": tasks, "episodes": 2})
    page.goto(sparring.report("runs", replay=False).resolve().as_uri())
    assert page.locator(".ratings tr").count() > 3
    assert page.locator(".forgetting td").all_inner_texts() == ["5.000", "150"] * 2


@pytest.mark.long
def test_a_hundred_runs_make_a_small_page():
    run = train("pacman", "first", agent={"gamma": 0.99})
    for number in range(100):
        copy_of(run, f"many/{number}", seed=number % 2, gamma=0.5 + number // 2 / 100)
    text = sparring.report("many").read_text()
    assert len(text) < 10_000_000 and len(re.findall('"badge finished">', text)) == 100


@pytest.mark.long
def test_a_measured_scale_does_not_part_seeds_and_a_given_one_does():
    for seed in (0, 1):
        train(probes.Drift, f"runs/measured/{seed}", seed=seed)
        train(probes.Drift, f"runs/given-{seed}", seed=seed, agent={"reward_scale": seed + 2})
    config = Path("runs/measured/1/config.toml")
    config.write_text(re.sub(r"reward_scale = .*", "reward_scale = 9", config.read_text()))
    (study,) = studies_of(find_records([Path("runs")]))
    assert sorted(len(group.records) for group in study.groups) == [1, 1, 2]


def test_a_curve_covers_only_where_every_seed_has_been():
    class Logged:
        def __init__(self, *points):
            self.lines = [{"seconds": x, "y": y} for x, y in points]

    curve = curve_of([Logged((0, 0), (4, 8)), Logged((1, 0), (2, 0), (9, 7))], "seconds", "y")
    np.testing.assert_allclose(curve[:2], [[1, 2, 4], [1, 2, 5]])
    half = 12.7062 * np.array([1, 2, 3])  # Student's, with one degree of freedom
    np.testing.assert_allclose(curve.band, [curve.middle - half, curve.middle + half], rtol=1e-4)
    assert (curve.shown.min(), curve.shown.max()) == (0, 8)


def test_intervals_stay_on_the_page_and_equal_seeds_are_named():
    run = train("pacman", "first", agent={"gamma": 0.99}, eval={"metric": "return"})
    for gamma, scores in {0.5: [1, 9], 0.8: [3], 0.9: [0.1] * 3}.items():
        for seed, score in enumerate(scores):
            copy_of(run, f"study/{gamma}/{seed}", seed, gamma, score)
    text = sparring.report("study", replay=False).read_text()
    assert all(words in text for words in ("-45.8 to 55.8", "one seed", "all seeds alike"))
    assert 'style="left:0.0%;width:100.0%"' not in text  # as it would be if it were cut off
    assert "One seed cannot tell these apart" in text and "not clearly the best" in text
    shutil.rmtree("study/0.5")
    for seed, score in enumerate([3.1, 3.2], 1):
        copy_of(run, f"study/0.8/{seed}", seed, 0.8, score)
    assert "gamma=0.8 is ahead with 3.100" in sparring.report("study", replay=False).read_text()


def test_a_win_rates_axis_ends_at_all_the_games():
    for wins in ([1, 1], [0.2, 1], [0, 0], [0.97, 1]):
        scale = Scale.covering(np.array(wins), 100, is_share=True)
        assert 0 <= scale.ticks[0] <= min(wins) <= max(wins) <= scale.ticks[-1] <= 1
        assert all(label.endswith("%") for _, label in scale.labels())


@pytest.mark.parametrize(
    ("words", "cause"),
    [("", "at least one"), ("nowhere", "no folder"), (".", "no runs"), (". --out a.pdf", ".html")],
)
def test_mistakes(words, cause, cli):
    status, _, errors = cli("report", *words.split())
    assert status == 2 and cause in errors
