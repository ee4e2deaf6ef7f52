"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from baselines_repro.core import registry
from tests.support import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if "```python" in page.read_text()]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, names)
    assert len(names) > 2


@pytest.mark.slow
def test_the_commands_for_a_task_of_ones_own_learn_it():
    text = (ROOT / "docs/own-task.md").read_text()
    Path("courier.py").write_text(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0])
    [commands] = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    for command in commands.replace("\\\n", "").splitlines():
        done = python(*shlex.split(command)[1:])
        assert done.returncode == 0, done.stderr
    assert float(re.findall(r"mean return (\S+)", done.stdout)[0]) > 0.8 and Path("runs/courier/curves.png").is_file()


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert len(links) > 20
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.is_file(), f"{page.name}: {path}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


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
