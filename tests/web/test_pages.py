"""Whole games in a real browser, at the widths of a desktop and of a phone."""

import random
from contextlib import ExitStack

import pytest
from browsing import NASTY, chromium, watched_tab
from playwright.sync_api import expect
from tables import BRISCOLA, HERE, TIC_TAC_TOE, serving

from sparring.web import lobby

pytestmark = pytest.mark.xdist_group("search")
each_width = pytest.mark.parametrize("width", [1280, 375])
READY = "body:not(.busy) #status:is(.yours, .over)"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def sit(browser, monkeypatch):
    """Serve a game, and open a tab for each person."""
    monkeypatch.setattr(lobby, "PAUSE_SECONDS", 0)
    with ExitStack() as stack:

        def sit(*players, width=1280, **settings):
            server, tabs = stack.enter_context(serving(*players, **settings)), []
            for link in server.links or [server.address]:
                screen = {"viewport": {"width": width, "height": 800}, "reduced_motion": "reduce"}
                tabs.append(stack.enter_context(watched_tab(browser, server.address, **screen)))
                tabs[-1].set_default_timeout(120_000)
                tabs[-1].goto(link)
            return tabs

        yield sit


def is_live(tab):
    tab.wait_for_selector(READY)
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]
    return not tab.locator("#status.over").count()


@pytest.mark.long
@each_width
def test_connect_four_from_the_first_drop_to_the_rematch(sit, width):
    (tab,) = sit("openspiel:connect_four", "human", "mcts", width=width)
    cells, log = tab.locator(".board.drop .cell"), tab.locator("#log li")
    assert is_live(tab) and cells.count() == 42
    cells.nth(0).click()  # the top of a column
    expect(log).to_have_count(2)
    assert cells.nth(35).locator(".piece-0").count() == tab.locator(".marked .piece-1").count() == 1
    board = tab.locator("#scene").inner_html()
    tab.reload()
    assert is_live(tab) and tab.locator("#scene").inner_html() == board
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator("#scene .piece")).to_have_count(0)
    assert is_live(tab)
    tab.get_by_role("button", name="Hint").click()
    expect(tab.locator(".board .chance")).to_have_count(7)

    assert is_live(tab)
    tab.keyboard.press("7")
    expect(log.first).to_have_text("Youcolumn 7")
    while is_live(tab):
        tab.locator(".cell.open").first.click()
    expect(tab.locator("#status")).to_have_text("The computer wins")
    tab.get_by_role("button", name="Review").click()
    expect(tab.locator("#verdict")).to_contain_text("The game was lost at move")
    expect(tab.locator("#status")).to_contain_text("Before move")
    assert tab.locator(".cell.played").count() == 1

    tab.select_option("#seat", label="2")
    tab.select_option("#level", label="3")
    tab.get_by_role("button", name="Rematch").click()
    expect(log).to_have_count(1)
    assert "mcts, level 3" in tab.locator("#players li").first.inner_text()


@pytest.mark.long
@each_width
def test_two_people_play_briscola_and_see_only_their_own_cards(sit, width):
    tabs = sit(BRISCOLA, "human", "human", width=width)
    for number in range(40):
        for tab in tabs:
            expect(tab.locator("#log li")).to_have_count(number)
        mover, other = sorted(tabs, key=lambda tab: not tab.locator("#status.yours").count())
        if number < 4:  # later, a hand may hold the trump that both have seen
            hand = mover.locator("button.card").all_inner_texts()
            assert len(hand) == 3 and not any(card in other.content() for card in hand)
        assert is_live(mover)
        mover.locator("button.card").first.click()
    for tab in tabs:
        expect(tab.locator("#status.over")).to_be_visible()
        assert sum(map(int, tab.locator("#players b").all_inner_texts())) == 120
    tabs[0].get_by_role("button", name="Rematch").click()
    tabs[1].get_by_role("button", name="Accept a rematch").click()
    expect(tabs[1].locator("#status")).to_have_text("Your move")


@pytest.mark.long
@each_width
def test_7_wonders_is_played_by_picking_a_card_and_then_its_use(sit, width):
    (tab,), rng = (
        sit("wonders", "human", "rules", "builder", "rules", width=width),
        random.Random(0),
    )
    assert is_live(tab) and tab.locator(".section-part").count() == 4
    turns = 0
    while is_live(tab):
        if cards := tab.locator("button.card").count():
            tab.locator("button.card").nth(rng.randrange(cards)).click()
        tab.locator("#moves button").first.click()
        turns += 1
    assert turns >= 18 and tab.locator("#players b").count() == 4
    assert tab.locator("#log li").count() >= 72  # all the moves, now that it is over


@pytest.mark.long
def test_tic_tac_toe_is_played_with_the_keys_alone(sit):
    one, other = sit(TIC_TAC_TOE, "human", "human")
    turns = ["Down", "Down Down", "Right", "Right", "Right"]  # the first key enters the board
    for number, keys in enumerate(turns):
        tab = (one, other)[number % 2]
        expect(tab.locator("#log li")).to_have_count(number)
        assert is_live(tab)
        for key in keys.split():
            tab.keyboard.press(f"Arrow{key}")
        if number == 1:  # it came in at the first free cell
            tab.keyboard.press("ArrowLeft")
        tab.keyboard.press("Enter")
    expect(one.locator("#status")).to_have_text("You win")
    assert other.locator(".marks .piece-0").count() == 3


def test_a_piece_is_moved_by_two_clicks(sit):
    (tab,) = sit("openspiel:breakthrough(rows=6,columns=6)", "human", "random")
    assert is_live(tab)
    tab.get_by_label("Row 4, column 4").click()
    expect(tab.locator("#notice")).to_have_text("No legal move goes there.")
    tab.get_by_label("Row 2, column 2").click()
    expect(tab.locator(".cell.open")).to_have_count(3)
    tab.get_by_label("Row 3, column 3").click()
    expect(tab.locator("#log li").first).to_contain_text("b5c4")


def test_pacman_is_played_with_the_arrows_and_can_be_watched(sit):
    (tab,) = sit("pacman", "human", layout="tiny")
    assert is_live(tab)
    picture = tab.locator("#scene img").get_attribute("src")
    way = tab.locator("#moves button").first.evaluate("button => button.lastChild.data")
    tab.keyboard.press(f"Arrow{way.title()}")
    expect(tab.locator("#log li")).to_have_text([f"You{way}"])
    assert tab.locator("#scene img").get_attribute("src") != picture

    (tab,) = sit("pacman", "random", layout="tiny", time_limit=5)
    expect(tab.locator("#status.over")).to_be_visible()
    assert 1 <= tab.locator("#log li").count() <= 5


def test_a_games_text_stays_text(sit):
    (tab,) = sit(f"{HERE}:Rude", "human", "random")
    assert is_live(tab)
    tab.keyboard.press("h")
    expect(tab.locator("#advice")).to_contain_text(NASTY)
    assert is_live(tab)
    tab.locator("button.card").click()
    expect(tab.locator("#status.over")).to_be_visible()
    tab.keyboard.press("r")
    expect(tab.locator(".bar")).to_have_count(1)
    assert tab.locator("body").text_content().count(NASTY) >= 8
    assert not tab.locator("img").count() and "<b>1</b>" in tab.locator(".counter").inner_text()
