"""Write each algorithm's table of settings into the manual, between `<!-- settings: NAME -->` and `<!-- end -->`."""

import dataclasses
import re
import textwrap
from pathlib import Path

from baselines_repro.commands import run_arguments, settings_help
from baselines_repro.core.agents.extras import Extras

DOCS = Path(__file__).parents[1] / "docs"
MARKED = re.compile(r"<!-- settings: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
# Many algorithms have these settings. Where one is just as in PPO2's table, the other tables only name it.
_SHARED = {
    *("load_path", "bootstrap_time_limits", "compile_updates"),
    *settings_help.NETWORK_HELP,
    *(field.name for field in dataclasses.fields(Extras)),
}


def rows_of(alg: str) -> list[settings_help.Row]:
    return settings_help.rows(run_arguments.parse(["--alg", alg])[0])


def table(alg: str) -> str:
    of_ppo2 = [] if alg == "ppo2" else [row for row in rows_of("ppo2") if row.name in _SHARED]
    rows = rows_of(alg)
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    lines += [f"| `{row.name}` | {row.default} | {row.help} |" for row in rows if row not in of_ppo2]
    if repeated := ", ".join(f"`{row.name}`" for row in rows if row in of_ppo2):
        lines += ["", textwrap.fill(f"These settings are [as for PPO2](ppo2.md#settings): {repeated}.", 120)]
    return "\n".join(lines)


def with_tables(page: str) -> str:
    return MARKED.sub(lambda found: f"<!-- settings: {found[1]} -->\n{table(found[1])}\n\n<!-- end -->", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
