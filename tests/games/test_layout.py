import pytest

from sparring import SparringError
from sparring.games.builtin.pacman.layout import load_layout

CLEAN = "%%%%%\n%P.G%\n%o  %\n%%%%%\n"


def load(tmp_path, text):
    (tmp_path / "mine.lay").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_layout("mine.lay")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "\n \n" + CLEAN + "\n\t\n",
        CLEAN.replace("\n", "  \n\t"),
        CLEAN.replace("G%", "G%%%"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert load(tmp_path, text).text == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("P", " "), "no P"),
        (CLEAN.replace("o", "P"), "row 3, column 2: a second P"),
        (CLEAN.replace("%o  %", "%o %"), "row 3, column 5: this row is short"),
        (CLEAN.replace("%o  %", "%o  ."), "row 3, column 5: a gap"),
        ("\n  " + CLEAN.replace("%%%%%", "%% %%", 1), "row 2, column 5: a gap"),
        (CLEAN.replace("o", "x"), "row 3, column 2: unknown character 'x'"),
        (CLEAN.replace("G%", "G%.%"), "row 2, column 6: '.' lies past"),
        (CLEAN.replace(".", " "), "no dots"),
        ("%%%%%%\n%P.%G%\n%%%%%%", "row 2, column 5: this ghost is walled in"),
        ("", "empty"),
        ("%" * 129, "the limit is 128"),
        ("\n".join(["%" * 37, "%P." + "G" * 33 + "%", "%" * 37]), "the limit is 32"),
        (b"\xff\xfe%\x00", "not UTF-8"),
    ],
)
def test_a_broken_layout_says_where(tmp_path, text, message):
    with pytest.raises(SparringError, match=message):
        load(tmp_path, text)


def test_ghosts_are_ordered_by_digit_then_x_then_y():
    layout = load_layout("%%%%%\n%2 G%\n%P.1%\n%%%%%")
    assert layout.ghosts() == [(3, 1), (3, 2), (1, 2)]
