"""The pages of the manual, and the code in them."""

import re
import shlex
import textwrap

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page):
    """The language and the text of each."""
    return [(language, textwrap.dedent(text)) for language, text in _BLOCK.findall(page.read_text())]


def blocks_in(language, page):
    return [text for own, text in blocks(page) if own == language]


def shell_commands(page):
    """The words of each command in the page's sh blocks."""
    lines = "".join(blocks_in("sh", page)).replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def inline_commands(page):
    spans = re.findall(r"`([^`]+)`", _BLOCK.sub("", page.read_text()))
    return [shlex.split(span) for span in spans if "python -m " in span]


def for_each_page(wanted):
    pages = [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if wanted(page)]
    return pytest.mark.parametrize("page", pages)
