"""The list of commands, and the tables of settings in `run --help` and in the manual."""

import importlib.util
import re

import pytest

from baselines_repro import UsageError, run
from baselines_repro import __main__ as listing
from baselines_repro.core import registry
from run_scripts import settings_tables
from tests.docs.pages import PAGES, for_each_page
from tests.support import ROOT, python


def test_the_package_lists_its_commands_and_imports_nothing_heavy():
    job = python("-X", "importtime", "-m", "baselines_repro")
    listed = re.findall(r"^python -m (\S+)  +\w", job.stdout, re.MULTILINE)
    files = [path for path in (ROOT / "baselines_repro").glob("[a-z]*.py") if '"__main__"' in path.read_text()]
    assert {"gail", "gail.vae", *(f"baselines_repro.{path.stem}" for path in files)} <= set(listed)
    assert job.returncode == 0 and all(map(importlib.util.find_spec, listed))
    assert not {"tensorflow", "gymnasium", "mpi4py", "numpy"} & set(job.stderr.split())


def test_a_command_that_is_given_as_an_argument_is_told_its_spelling():
    with pytest.raises(UsageError, match=r"Write python -m baselines_repro\.run"):
        listing.main(["run", "--alg", "sac"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--alg ppo2 --help", "--nminibatches (default: 4; MuJoCo, dm_control: 32)\n        Minibatches in each pass"),
        ("-h --alg=DQN", "--train_freq (default: 1; Atari: 4)"),
        ("--alg a2c --network lstm --help", "--nlstm (default: 128)\n        Units in the LSTM."),
        ("--alg acktr --original_values --help", "--clean_start (default: False)"),
    ],
)
def test_help_has_the_flags_and_then_the_settings(flags, expected, capsys):
    with pytest.raises(SystemExit) as ended:
        run.main(flags.split())
    printed = capsys.readouterr().out
    assert ended.value.code == 0 and printed.index("--num_timesteps") < printed.index(expected)


def test_help_refuses_an_unknown_algorithm():
    with pytest.raises(UsageError, match="no algorithm called 'sax'"):
        run.main(["--alg", "sax", "--help"])


@pytest.mark.parametrize("alg", registry.ALGORITHMS)
def test_every_setting_has_help(alg):
    assert [row.name for row in settings_tables.rows_of(alg) if not row.help] == []


def test_every_algorithm_has_one_table():
    marked = [alg for page in PAGES for alg in settings_tables.MARKED.findall(page.read_text())]
    assert sorted(marked) == sorted(registry.ALGORITHMS)


@for_each_page(lambda page: settings_tables.MARKED.search(page.read_text()))
def test_the_tables_are_up_to_date(page):
    assert page.read_text() == settings_tables.with_tables(page.read_text()), "python -m run_scripts.settings_tables"
