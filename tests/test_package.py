"""The wheel, and the docs."""

import os
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import sparring

ROOT = Path(__file__).parent.parent


def test_the_wheel_trains_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    code = "import sparring as s; print(s.__file__, s.train('pacman', steps=500).finished)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == [str(tmp_path / "site/sparring/__init__.py"), "True"]


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "docs/generate_settings.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text() == page, "run `make docs`"


def test_the_tutorial_game_is_learnt(tmp_path):
    page = (ROOT / "docs/your-own-game.md").read_text()
    game, usage, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "nim.py").write_text(game)
    subprocess.run([sys.executable, "-c", usage], check=True)
    assert sparring.evaluate("runs/nim", game="nim.py:Nim")["win"]["mean"] == 1


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
