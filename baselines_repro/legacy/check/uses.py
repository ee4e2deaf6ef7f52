"""Reads source code for the dotted names that it takes from other modules, and for its task ids. Nothing is run."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from baselines_repro.legacy.libraries.old_python import parse

_MAGIC = re.compile(r"^([ \t]*)(\w+ *= *)?[%!].*", re.MULTILINE)
_MODULE = re.compile(r"\w+(\.\w+)*")
_ID = re.compile(r"([\w.]+:)?[A-Za-z][\w/-]*-v\d+")
_ID_ARGUMENTS = ("id", "_id", "id_", "env_id")  # A project's own `register` may avoid the name of the built-in.
_ABOUT_TASKS = re.compile(r"(?i:env|game|task|make|spec)|^[A-Z][A-Z\d]+$")  # The last is a class such as PPO2.
_PLACEHOLDER = re.compile(r"\\\{.*?\\\}|%[\w.\\]*?[sdif]")  # In a format that `re.escape` has been over.
# Only one branch of such an `if` is meant for this Python.
_ABOUT_PYTHON = re.compile(r"version|platform|os\.name|PY[23]|TYPE_CHECKING")
# What a file that imports * from its neighbours is likely to have got.
_USUAL_ALIASES = {"gym": "gym", "np": "numpy", "pyglet": "pyglet", "tf": "tensorflow"}
IN_A_BRANCH = "if"


class Use(NamedTuple):
    line: int
    path: str
    optional: bool  # the code copes with an ImportError
    is_module: bool = False
    imported_in: str | None = None  # the function that imports it, or IN_A_BRANCH of one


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
        return bool(parse(source))
    except SyntaxError:
        return False


def _id_pattern(node: ast.expr) -> str:
    """A pattern for the ids that an expression such as `"Maze{}-v0".format(size)` can give."""
    match node:
        case ast.Constant(value=str(text)):
            return re.escape(text)
        case ast.JoinedStr(values=parts):
            return "".join(map(_id_pattern, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _id_pattern(left) + _id_pattern(right)
        case ast.BinOp(left=form, op=ast.Mod()) | ast.Call(func=ast.Attribute(value=form, attr="format")):
            return _PLACEHOLDER.sub(".*", _id_pattern(form))
    return ".*"


class Reader(ast.NodeVisitor):
    """Follows aliases, such as `import tensorflow as tf` and `slim = tf.contrib.slim`, from one `read` to the next."""

    def __init__(self, is_program: bool = True) -> None:
        self._is_program = is_program  # A file that is only imported does not run what is under its `__main__` guard.
        self._aliases: dict[str, str] = {}
        self._uses: list[Use] = []
        self._assigned: set[str] = set()
        self._optional = False
        self._inside: str | None = None  # A function's name, or IN_A_BRANCH.
        self._imported_in: dict[str, str | None] = {}
        self.called: set[str] = set()  # The functions that are called or passed on, other than in a branch of one.
        self.ids: list[tuple[int, str]] = []  # The line and the id of each task that the last source asked for.
        self.registered: set[str] = set()  # Patterns of the ids that it gave to `register`.

    def read(self, source: str | bytes) -> list[Use]:
        self._uses, self.ids = [], []
        self.visit(parse(source))
        return [use for use in self._uses if not any(f"{use.path}.".startswith(f"{own}.") for own in self._assigned)]

    def _path(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Attribute) and (parent := self._path(node.value)):
            return f"{parent}.{node.attr}"
        return self._aliases.get(node.id) if isinstance(node, ast.Name) else None

    def _use(self, node: ast.stmt | ast.expr, path: str, is_module: bool = False) -> None:
        self._uses.append(Use(node.lineno, path, self._optional, is_module, self._imported_in.get(path.split(".")[0])))

    def _use_module(self, node: ast.stmt | ast.expr, path: str) -> None:
        self._imported_in[path.split(".")[0]] = self._inside
        self._use(node, path, is_module=True)

    def _note_call(self, name: str) -> None:
        if self._inside != IN_A_BRANCH:
            self.called.add(name)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self._use_module(node, alias.name)
            self._aliases[alias.asname or top] = alias.name if alias.asname else top

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._use_module(node, module := f"{'.' * node.level}{node.module or ''}")
        for alias in node.names:
            if alias.name == "*":
                self._aliases = _USUAL_ALIASES | self._aliases
            else:
                path = f"{module}.{alias.name}" if node.module else module + alias.name
                self._use(node, path)
                self._aliases[alias.asname or alias.name] = path

    def _note_id(self, value: ast.expr, given_to: str) -> None:
        """Text is taken for an id if it looks like one, and goes to something such as `gym.make` or `env_id`."""
        is_id = isinstance(value, ast.Constant) and isinstance(value.value, str) and _ID.fullmatch(value.value)
        if is_id and not self._optional and any(map(_ABOUT_TASKS.search, given_to.split())):
            module, _, env_id = is_id[0].rpartition(":")
            self.ids.append((value.lineno, env_id))
            if module:
                self._use_module(value, module)

    def visit_Call(self, node: ast.Call) -> None:
        function = ast.unparse(node.func).rpartition(".")[2]
        named = {keyword.arg or "": keyword.value for keyword in node.keywords}
        first = node.args[0] if node.args else next(filter(None, map(named.get, _ID_ARGUMENTS)), None)
        text = first.value if isinstance(first, ast.Constant) and isinstance(first.value, str) else ""
        if function == "register" and first and ("entry_point" in named or len(node.args) == 2):
            self.registered.add(_id_pattern(first))
            entry = getattr(named.get("entry_point"), "value", None)
            if isinstance(entry, str) and _MODULE.fullmatch(entry.partition(":")[0]):
                is_stock = entry.startswith("gym.")  # A copy of gym registers many tasks that its project never makes.
                self._uses.append(Use(node.lineno, entry.partition(":")[0], self._optional or is_stock))
        elif function == "import_module" and _MODULE.fullmatch(text):
            self._use_module(node, text)
        else:
            for name, value in [*(("", value) for value in node.args), *named.items()]:
                self._note_id(value, f"{function} {name} {text if name == 'default' else ''}")
        self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._note_call(node.attr)
        if (path := self._path(node)) is None:
            self.generic_visit(node)
        elif isinstance(node.ctx, ast.Store):
            self._assigned.add(path)
        else:
            self._use(node, path)

    def visit_Name(self, node: ast.Name) -> None:
        self._note_call(self._aliases.get(node.id, node.id).rpartition(".")[2])
        if isinstance(node.ctx, ast.Store):
            self._aliases.pop(node.id, None)

    def visit_arg(self, node: ast.arg) -> None:
        self._aliases.pop(node.arg, None)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._note_id(node.value, ast.unparse(node.targets[0]))
        path = self._path(node.value)
        for part in (node.value, *node.targets):
            self.visit(part)
        if path:
            self._aliases |= {target.id: path for target in node.targets if isinstance(target, ast.Name)}

    def _visit_all(self, nodes: Iterable[ast.AST], optional: bool) -> None:
        was_optional = self._optional
        self._optional |= optional
        for node in nodes:
            self.visit(node)
        self._optional = was_optional

    def visit_Try(self, node: ast.Try) -> None:
        """A `try` around a whole program is not one that copes, and nor is one that raises again."""
        coping = [handler for handler in node.handlers if not isinstance(handler.body[-1], ast.Raise)]
        caught = " ".join(ast.unparse(handler.type) if handler.type else "Exception" for handler in coping)
        has_import = any(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body)
        expected = "ImportError|ModuleNotFoundError|AttributeError" + ("|Exception" if has_import else "")
        self._visit_all([*node.body, *node.handlers], optional=bool(re.search(expected, caught)))
        self._visit_all([*node.orelse, *node.finalbody], optional=False)

    def visit_If(self, node: ast.If) -> None:
        if not self._is_program and ast.unparse(node.test) == "__name__ == '__main__'":
            self._visit_all(node.orelse, optional=False)
            return
        self.visit(node.test)
        outer, self._inside = self._inside, self._inside and IN_A_BRANCH
        self._visit_all([*node.body, *node.orelse], optional=bool(_ABOUT_PYTHON.search(ast.unparse(node.test))))
        self._inside = outer

    def _visit_scope(self, node: ast.AST) -> None:
        outer = dict(self._aliases), dict(self._imported_in), self._inside
        if isinstance(node, ast.FunctionDef):
            self._inside = node.name
            if node.decorator_list or node.name.startswith("__"):
                self.called.add(node.name)
        self.generic_visit(node)
        self._aliases, self._imported_in, self._inside = outer

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _visit_scope
