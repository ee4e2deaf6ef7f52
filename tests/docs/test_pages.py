"""The manual's Python runs, its files load, and what it points to is there."""

import re
from pathlib import Path

import pytest

from baselines_repro.core import registry
from baselines_repro.reproduction.suite_files import load_suite
from tests.docs.pages import PAGES, blocks, blocks_in, for_each_page
from tests.docs.test_commands import check_run
from tests.support import ROOT

READERS = {"toml": load_suite, "json": lambda path: check_run(["--config", path])}


@pytest.mark.filterwarnings("ignore:.*already in registry")  # The test of its commands imports a page's task too.
@for_each_page(lambda page: blocks_in("python", page))
def test_python_runs(page):
    names = {}
    for example in blocks_in("python", page):
        exec(example, names)
    assert len(names) > 2


def test_every_other_block_is_a_command_or_a_file_that_loads():
    files = [block for page in PAGES for block in blocks(page) if block[0] not in ("python", "sh", "text")]
    assert {language for language, _ in files} == READERS.keys(), "Mark a block sh or text, or add its reader."
    for language, text in files:
        Path(path := f"example.{language}").write_text(text)
        READERS[language](path)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())


def test_links_and_paths_lead_somewhere():
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
        for path in re.findall(r"(?<![\w/.])(?:run_scripts|tests|baselines_repro)/[\w/.-]*\w", page.read_text()):
            assert (ROOT / path).exists(), f"{page.name}: {path}"


def test_the_pages_that_the_source_names_are_there():
    for folder in ("baselines_repro", "deepq_branching", "gail", "run_scripts"):
        for path in [*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.sh")]:
            for page in re.findall(r"docs/[\w-]+\.md", path.read_text()):
                assert (ROOT / page).is_file(), f"{path}: {page}"


def test_the_index_has_every_page():
    listed = {path for path, _ in links(ROOT / "docs/README.md")}
    assert {page.name for page in PAGES} - listed <= {"README.md"}


def test_the_table_of_algorithms_is_that_of_the_code():
    def row(name, algorithm):
        return [
            f"`{registry.CLASSES[name]}`" if name in registry.CLASSES else "",
            "any" if len(algorithm.actions) == 4 else ", ".join(algorithm.actions),
            "yes" if algorithm.recurrent else "no",
            "one" if algorithm.one_env else "many",
            "one model" if algorithm.shares else "a seed each",
        ]

    rows = re.findall(r"^\| \[`(\w+)`\]\S+ \|(.*)\|$", (ROOT / "docs/algorithms.md").read_text(), re.MULTILINE)
    found = {name: [cell.strip() for cell in cells.split("|")] for name, cells in rows}
    assert found == {name: row(name, algorithm) for name, algorithm in registry.ALGORITHMS.items()}


def test_the_readme_has_the_headline_of_the_results():
    headline = re.search(r"\*\*(\d+ rows: .*)\*\*", (ROOT / "docs/results.md").read_text())[1]
    assert headline in (ROOT / "README.md").read_text()
