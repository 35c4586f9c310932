"""The examples in the docs run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings = os.environ | {"PATH": path, "MPLBACKEND": "agg", "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/cluster.md"])
def test_python_examples(page, tmp_path):
    (script := tmp_path / "example.py").write_text(
        "\n".join(blocks(ROOT / page, "python")), "utf-8"
    )
    assert "tested variables differ between B and A" in run([sys.executable, script], tmp_path)


def test_the_readmes_commands_give_the_output_that_it_shows(tmp_path):
    lines = "".join(blocks(PAGES[0], "sh")).replace("\\\n", "")
    commands = re.findall(r"\.venv/bin/(fevs-gpu .*)", lines)
    output = run(["sh", "-ec", "\n".join(commands)], tmp_path)
    assert len(list(tmp_path.glob("*/report.html"))) == 2
    assert " ".join(blocks(PAGES[0], "text")[0].split()) in " ".join(output.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
