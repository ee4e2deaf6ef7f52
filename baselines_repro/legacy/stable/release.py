"""The release that is offered, which scripts compare with the one that they need, and the one that a project names."""

import re
from pathlib import Path

from baselines_repro.legacy import project

__version__ = "2.10.2"

_LISTS = ("*requirements*.txt", "setup.py", "environment*.y*ml", "Pipfile", "Dockerfile", "README*", "[Rr]eadme*")
_REQUIREMENT = re.compile(r"stable[-_]baselines(?:\[[\w,]+\])?(?: = \")? ?([<>=~][<>=~!,.\d ]+)", re.IGNORECASE)
_BEFORE_2_10 = re.compile(r"(?<![>!~])[=<] ?2\.\d(?!\d)|~= ?2\.\d\.|< ?2\.10(?!\.[1-9])")


def asking_for_earlier(folder: Path) -> Path | None:
    """The file in which a project asks for a release before 2.10, unless another allows that one."""
    folders = dict.fromkeys([folder, project.top_folder(folder)])
    files = [file for each in folders for pattern in _LISTS for file in sorted(each.glob(pattern)) if file.is_file()]
    asked = [(file, wish) for file in files for wish in _REQUIREMENT.findall(file.read_text(errors="replace"))]
    return asked[0][0] if asked and all(_BEFORE_2_10.search(wish) for _, wish in asked) else None
