"""Whole games in a real browser, at the widths of a desktop and of a phone."""

import random
import re
from contextlib import ExitStack

import pytest
from browsing import NASTY, chromium, watched_tab
from plain_games import EXAMPLES
from playwright.sync_api import expect
from tables import BRISCOLA, HERE, TIC_TAC_TOE, serving

from sparring.web import lobby

pytestmark = pytest.mark.xdist_group("search")
each_width = pytest.mark.parametrize("width", [1280, 390])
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
    assert (
        cells.nth(35).locator(".piece-0").count() == tab.locator(".changed .piece-1").count() == 1
    )
    board = tab.locator("#scene").inner_html()
    tab.reload()
    assert is_live(tab) and tab.locator("#scene").inner_html() == board
    tab.get_by_role("button", name="Undo").click()
    tab.get_by_role("button", name="Take it back").click()
    expect(tab.locator("#scene .piece")).to_have_count(0)
    assert is_live(tab)
    tab.get_by_role("button", name="Hint").click()
    expect(tab.locator(".board .chance")).to_have_count(7)

    assert is_live(tab)
    tab.keyboard.press("7")
    expect(log.first).to_have_text("Youcolumn 7")
    while is_live(tab):
        tab.locator(".cell.open").first.click()
    expect(tab.locator("#status")).to_have_text("Seat 2 wins")
    tab.get_by_role("button", name="Review").click()
    expect(tab.locator("#verdict")).to_contain_text("would have kept")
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
        assert sum(map(int, tab.locator(".score b").all_inner_texts())) == 120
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
        tab.locator("button.card").nth(rng.randrange(tab.locator("button.card").count())).click()
        assert tab.locator(".offer button").last.inner_text().startswith(("Sell", "Build"))
        tab.locator(".offer button").first.click()
        turns += 1
    assert turns >= 18 and tab.locator(".score b").count() == 4
    assert tab.locator("#log li").count() >= 72  # all the moves, now that it is over
    assert (
        tab.locator("table tr").count() == 9 and tab.locator("#log").inner_text().count("War") == 6
    )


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
    assert other.locator("#scene .marks .piece-0").count() == 3


@each_width
def test_a_piece_is_moved_by_two_clicks(sit, width):
    (tab,) = sit("openspiel:breakthrough(rows=6,columns=6)", "human", "random", width=width)
    assert is_live(tab)
    tab.get_by_label("d3:").click()
    expect(tab.locator("#notice")).to_have_text("No legal move goes there.")
    tab.get_by_label("b5:").click()
    expect(tab.locator(".cell.open")).to_have_count(3)
    tab.get_by_label("c4:").click()
    expect(tab.locator("#log li").first).to_contain_text("b5c4")


def delay(tab, milliseconds=300):
    """Hold each of its requests back, as a slow network does."""
    tab.evaluate(
        """wait => {
            const quick = window.fetch;
            const pause = () => new Promise(go => setTimeout(go, wait));
            window.fetch = (...given) => pause().then(() => quick(...given));
        }""",
        milliseconds,
    )


def places_of(buttons):
    return [button.bounding_box() for button in buttons.all()]


@each_width
def test_on_a_slow_network_pigs_buttons_keep_their_places_and_no_input_is_lost(sit, width):
    (tab,) = sit(f"{EXAMPLES}/pig.py:Pig", "human", "random", width=width)
    assert is_live(tab) and "a 1 loses the pot" in tab.locator("#rules").inner_text()
    places, log, notice = (
        places_of(tab.locator("#moves button")),
        tab.locator("#log li"),
        tab.locator("#notice"),
    )
    delay(tab, 600)
    tab.keyboard.press("1")
    expect(notice).to_have_text('You cannot play "hold" now.')
    tab.keyboard.press("2")
    tab.keyboard.press("2")
    expect(notice).to_contain_text("still on its way")
    expect(log.first).to_contain_text(re.compile("roll[⚀-⚅] A "))
    assert is_live(tab) and places_of(tab.locator("#moves button")) == places


@each_width
def test_no_stray_click_or_key_ends_or_undoes_a_game(sit, width):
    (tab,) = sit(BRISCOLA, "human", "random", width=width)
    assert is_live(tab)
    own = tab.locator("#log li", has=tab.get_by_text("You", exact=True))
    tab.locator("button.card").first.dblclick(delay=100)
    assert is_live(tab) and own.count() == 1
    expect(tab.locator("#latest")).to_contain_text("took")
    tab.get_by_role("button", name="New game").dblclick()
    for key in ("Enter", "Enter", " ", "u"):
        tab.keyboard.press(key)
    assert is_live(tab) and own.count() == 1 and not tab.locator("dialog").is_visible()
    delay(tab)
    tab.get_by_role("button", name="New game").click()
    tab.get_by_role("button", name="Give it up").click()
    expect(own).to_have_count(0)


@each_width
def test_a_move_of_several_parts_is_clicked_part_by_part(sit, width):
    (tab,) = sit(f"{EXAMPLES}/azul.py:Azul", "human", "random", width=width)
    assert is_live(tab) and not tab.locator(".move").count()
    tab.locator(".cell.open").first.click()
    tab.locator(".cell.open").first.click()
    expect(tab.locator("#log li").first).to_contain_text("from factory 1 to line 1")


@each_width
def test_many_buttons_are_offered_word_by_word(sit, width):
    (tab,) = sit(f"{HERE}:Menu", "human", "random", width=width)
    assert is_live(tab)
    expect(tab.locator(".move")).to_have_text(["buy …", "sell …"])
    tab.get_by_role("button", name="sell").click()
    tab.get_by_role("button", name="sell wool 3").click()
    expect(tab.locator("#log li").first).to_contain_text("sell wool 3")


@each_width
def test_a_page_that_lost_its_server_waits_quietly_and_goes_on(browser, width):
    with serving(f"{EXAMPLES}/pig.py:Pig", "random", "random") as server:
        tab, tries = browser.new_page(viewport={"width": width, "height": 800}), []
        tab.goto(server.address)
        expect(tab.locator("#log li").first).to_be_visible()
        tab.route("**/api/**", lambda route: tries.append(route.abort()))
        expect(tab.locator("#notice")).to_contain_text("does not answer")
        tab.wait_for_timeout(500)
        tab.unroute("**/api/**")
        expect(tab.locator("#notice")).to_be_empty()
        assert len(tries) <= 3
        delay(tab)
        tab.get_by_role("button", name="Pause").click()
        for button in ("Step", "New game"):  # the second waits for the first
            tab.get_by_role("button", name=button).click()
        expect(tab.locator("#log li")).to_have_count(0)
        tab.goto(f"{server.address}seat/unknown")
        expect(tab.get_by_role("link", name="Open a new table")).to_be_visible()
        tab.close()


@each_width
def test_pacman_has_a_fixed_pad_arrows_and_swipes_and_can_be_watched(sit, width):
    (tab,) = sit("pacman", "human", layout="classic", width=width)
    assert is_live(tab)
    places, picture = places_of(tab.locator("#pad button")), tab.locator("#scene img")
    delay(tab, 100)
    for key in ("ArrowLeft", "ArrowRight"):
        tab.keyboard.press(key)
    box = picture.bounding_box()
    picture.hover()
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + box["height"] / 2)
    tab.mouse.up()
    expect(tab.locator("#log li")).to_have_text(["Youleft", "Youright", "Youright"])
    assert len(places) == 5 and places_of(tab.locator("#pad button")) == places

    (tab,) = sit("pacman", "random", layout="tiny", time_limit=5)
    expect(tab.locator("#status.over")).to_be_visible()
    assert 1 <= tab.locator("#log li").count() <= 5


@each_width
def test_a_games_text_stays_text(sit, width):
    (tab,) = sit(f"{HERE}:Rude", "human", "random", width=width)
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
