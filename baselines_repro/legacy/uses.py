"""Reads source code for the dotted names that it takes from other modules. Nothing is run."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_MAGIC = re.compile(r"^([ \t]*)(\w+ *= *)?[%!].*", re.MULTILINE)


class Use(NamedTuple):
    line: int
    path: str
    optional: bool  # the code copes with an ImportError


def pieces(file: Path) -> Iterator[tuple[str, str | bytes]]:
    """Where it is and its source, for a script or for each cell of a notebook."""
    if file.suffix != ".ipynb":
        yield str(file), file.read_bytes()
        return
    for number, cell in enumerate(json.loads(file.read_bytes())["cells"], start=1):
        if cell["cell_type"] == "code" and not re.match(r"%%(?!time|capture)", source := "".join(cell["source"])):
            yield f"{file}:cell {number}", source if _parses(source) else _MAGIC.sub(r"\1pass", source)


def _parses(source: str) -> bool:
    try:
        return bool(ast.parse(source))
    except SyntaxError:
        return False


class Reader(ast.NodeVisitor):
    """Follows aliases, such as `import tensorflow as tf` and `slim = tf.contrib.slim`, from one `read` to the next."""

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}
        self._uses: list[Use] = []
        self._assigned: set[str] = set()
        self._optional = False

    def read(self, source: str | bytes) -> list[Use]:
        self._uses = []
        self.visit(ast.parse(source))
        return [use for use in self._uses if not any(f"{use.path}.".startswith(f"{own}.") for own in self._assigned)]

    def _path(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Attribute) and (parent := self._path(node.value)):
            return f"{parent}.{node.attr}"
        return self._aliases.get(node.id) if isinstance(node, ast.Name) else None

    def _import(self, node: ast.stmt, path: str, name: str, meaning: str) -> None:
        self._uses.append(Use(node.lineno, path, self._optional))
        self._aliases[name] = meaning

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self._import(node, alias.name, alias.asname or top, alias.name if alias.asname else top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            path = f"{'.' * node.level}{node.module}.{alias.name}".removesuffix(".*")
            self._import(node, path, alias.asname or alias.name, path)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if (path := self._path(node)) is None:
            self.generic_visit(node)
        elif isinstance(node.ctx, ast.Store):
            self._assigned.add(path)
        else:
            self._uses.append(Use(node.lineno, path, self._optional))

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._aliases.pop(node.id, None)

    def visit_arg(self, node: ast.arg) -> None:
        self._aliases.pop(node.arg, None)

    def visit_Assign(self, node: ast.Assign) -> None:
        path = self._path(node.value)
        for part in (node.value, *node.targets):
            self.visit(part)
        if path:
            self._aliases |= {target.id: path for target in node.targets if isinstance(target, ast.Name)}

    def visit_Try(self, node: ast.Try) -> None:
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        was_optional = self._optional
        self._optional |= "ImportError" in caught or "ModuleNotFoundError" in caught
        for statement in node.body:
            self.visit(statement)
        self._optional = was_optional
        for part in (*node.handlers, *node.orelse, *node.finalbody):
            self.visit(part)

    def _visit_scope(self, node: ast.AST) -> None:
        outer = dict(self._aliases)
        self.generic_visit(node)
        self._aliases = outer

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _visit_scope
