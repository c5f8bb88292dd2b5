"""Each page's `sh` and `python` examples run in order, in a folder of their own.

A page that simulates no table starts with `model` and `model.ledger`.
Examples that need a terminal, a server or the reader's own files are marked `console` or `text`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fraudsieve import Engine

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, model):
    examples = EXAMPLE.findall(page.read_text())
    if not any("simulate" in code for _, code in examples):
        model.save(tmp_path / "model")
        Engine(model, tmp_path / "model.ledger").close()
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in examples:
        command = [*RUNNERS[language], code]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | path,
            timeout=300,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"


def test_every_link_leads_somewhere_and_every_page_is_listed():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(linked), f"{page.name}: {target}#{anchor}"
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
