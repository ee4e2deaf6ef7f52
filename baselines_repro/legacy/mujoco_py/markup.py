"""Reads a model's XML into one tree, as leniently as MuJoCo did. Python's parser refuses many real files."""

import html
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

_IGNORED = re.compile(r"<!--.*?-->|<\?.*?\?>|<![A-Z].*?>", re.DOTALL)
_TAG = re.compile(r"""<\s*(/?)\s*([\w:.-]+)((?:"[^"]*"|'[^']*'|[^<>"'])*?)(/?)>""")
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)


def parse(text: str, source: object) -> Element:
    """Of an attribute that is given twice, the first counts."""
    opened = [document := Element("document")]
    for closes, tag, rest, is_empty in _TAG.findall(_IGNORED.sub("", text)):
        if stray := _ATTRIBUTE.sub("", rest).strip():
            raise ValueError(f'{source} has {stray!r} in a <{tag}>, where name="value" is expected.')
        if not closes:
            attributes = {name: html.unescape(value) for name, _, value in reversed(_ATTRIBUTE.findall(rest))}
            opened.append(SubElement(opened[-1], tag, attributes))
        elif len(opened) == 1 or tag != opened[-1].tag:
            raise ValueError(f"{source} has a </{tag}> that does not match the last element that it opened.")
        if closes or is_empty:
            opened.pop()
    if len(opened) > 1:
        raise ValueError(f"{source} does not close its <{opened[-1].tag}>.")
    if len(document) == 0:
        raise ValueError(f"{source} has no XML in it.")
    return document[0]


def read(file: Path) -> Element:
    return parse(file.read_text(encoding="utf-8", errors="replace"), file)


def expand_includes(element: Element, folder: Path, within: tuple[Path, ...] = ()) -> None:
    """A file is looked for from the model's folder, and then from that of the file that includes it."""
    children: list[Element] = []
    for child in element:
        if child.tag != "include":
            expand_includes(child, folder, within)
            children.append(child)
            continue
        places = [(start / child.get("file", "")).resolve() for start in (folder, *(f.parent for f in within[-1:]))]
        file = next(filter(Path.is_file, places), None)
        if file is None:
            raise FileNotFoundError(f"The model includes {places[0]}, which does not exist.")
        if file in within:
            raise ValueError(f"{file} includes itself.")
        expand_includes(included := read(file), folder, (*within, file))
        children += included
    element[:] = children
