import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fevs_gpu as fg
from fevs_gpu.cli import main
from fevs_gpu.io.record import fingerprint, run_record
from fevs_gpu.io.writers import results_table
from fevs_gpu.report.page import report_html

INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    programs = {name: shutil.which(name) for name in ("chromium", "chromedriver")}
    if absent := [name for name, path in programs.items() if not path]:
        pytest.skip(f"needs {' and '.join(absent)}")
    options = webdriver.ChromeOptions()
    options.binary_location = programs["chromium"]
    flags = "gpu quic background-networking component-update sync"
    for flag in ("headless", "no-first-run", *(f"disable-{name}" for name in flags.split())):
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path / 'profile'}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(programs["chromedriver"])) as driver:
        yield driver


def test_the_table_sorts_and_searches(browser, tmp_path):
    files = [str(INPUTS / "awkward_ids.tsv"), "--samples", str(INPUTS / "samples.tsv")]
    design = ["--group", "genotype", "--reference", "wt", "--floor", "3"]
    assert main(["run", *files, *design, "-o", str(tmp_path)]) == 0
    browser.get((tmp_path / "report.html").as_uri())

    def ids():
        cells = "document.querySelectorAll('tbody tr:not([hidden]) td:first-child')"
        return browser.execute_script(f"return [...{cells}].map(cell => cell.innerText)")

    assert browser.find_element("tag name", "h1").text.startswith("3 of 22 tested variables")
    assert (
        browser.execute_script("return [...document.images].filter(i => i.naturalWidth).length")
        == 6
    )
    assert ids()[:3] == ["1-Mar", "1-Mar", "NA"]
    statistic = browser.find_element("xpath", "//button[.='Statistic']")
    statistic.click()
    assert ids()[:4] + ids()[-2:] == ["1-Mar", "gene20", "gene09", "007", "gene10", "gene12"]
    statistic.click()
    assert ids()[:3] + ids()[-2:] == ["1-Mar", "NA", "=1+1", "gene10", "gene12"]
    search = browser.find_element("id", "search")
    search.send_keys("<B>")
    assert ids() == ["<b>x</b>"]
    assert browser.find_element("id", "shown").text == "1 of 24 rows"
    assert not browser.find_elements("tag name", "b")
    assert not browser.get_log("browser")


def test_a_million_variables_make_a_small_offline_page():
    k = 1_000_000
    data = fg.simulate.graded_shifts(4, k, per_shift=1000, rng=0)
    X = pd.DataFrame(data.X, columns=np.arange(k).astype(str))
    result = fg.analyze(X, data.labels, u=10, n_permutations=19, rng=0, backend="numpy")
    table = results_table(result, pd.DataFrame())
    for name in "abcdefgh":  # wordy annotations, of which only the first rows are read
        table = table.slice(0, 2000).append_column(name, [["a & b <c> " * 50] * 2000])
    record = run_record(
        result,
        command=[],
        inputs={"matrix": fingerprint(INPUTS / "clean.tsv")},
        settings={"group": "condition"},
        notes=[],
        outputs=[],
    )
    page = report_html(result, table, record)
    assert len(page.encode()) < 5e6
    assert "The first 1,000 of 1,000,000" in page
    assert not re.search(r'(src|href)="(?!data:|#)|url\(|@import', page)
