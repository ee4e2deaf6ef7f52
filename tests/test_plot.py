import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from baselines_repro.core.errors import UsageError
from baselines_repro.plot import main
from tests.plotting.samples import write_run


def plot(*arguments):
    main([str(argument) for argument in arguments])


@pytest.fixture
def logs(tmp_path):
    write_run(tmp_path / "ppo2-0", [(1, 10), (3, 10)])
    write_run(tmp_path / "ppo2-1", [(3, 10), (9, 10)])
    return tmp_path


def test_the_numbers_as_csv(logs):
    plot(logs, "--smooth", 2, logs / "ppo2-0", "--out", logs / "new" / "curves.CSV")
    assert (logs / "new" / "curves.CSV").read_text().splitlines() == [
        "task,algorithm,total_steps,mean_return,std_return,seeds",
        "CartPole-v0,ppo2,10,2,1,2",
        "CartPole-v0,ppo2,20,4,2,2",
    ]


def test_evaluations_are_drawn_when_there_are_any_and_losses_when_asked(logs, capsys):
    for seed in (0, 1):
        (logs / f"ppo2-{seed}/evaluation.csv").write_text(f"total_timesteps,mean_return,success_rate\n16,{seed},\n")
    (logs / "ppo2-0/progress.csv").write_text("fps,loss/value_loss,misc/total_timesteps\n9,0.5,8\n9,,16\n9,0.25,24\n")
    plot(logs, "-o", logs / "plain.csv")
    plot(logs, "--losses", "-o", logs / "all.csv")
    header, *rows = (logs / "all.csv").read_text().splitlines()
    assert header == "task,algorithm,quantity,total_steps,mean,std,seeds"
    assert [row.removeprefix("CartPole-v0,ppo2,") for row in rows[2:]] == [
        "Evaluation return,16,0.5,0.5,2",
        "loss/value_loss,8,0.5,0,1",
        "loss/value_loss,24,0.25,0,1",
    ]
    assert (logs / "plain.csv").read_text().splitlines() == [header, *rows[:3]]
    assert "ppo2-1: It has logged no loss" in capsys.readouterr().err
    plot(logs, "--losses", "-o", logs / "a.svg")
    texts = set(ElementTree.parse(logs / "a.svg").getroot().itertext())
    assert {"Episode return", "Evaluation return", "loss/value_loss"} <= texts
    with pytest.raises(UsageError, match="name of a run's log"):
        plot(logs, "-o", logs / "evaluation.csv")


def test_by_default_a_png_goes_into_the_first_folder(logs, capsys):
    plot(logs / "ppo2-1", logs / "ppo2-0")
    picture = logs / "ppo2-1" / "curves.png"
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert capsys.readouterr().out == f"CartPole-v0, ppo2: 2 seeds, up to 20 steps\nWrote {picture}\n"


@pytest.mark.parametrize(("flag", "name", "start"), [("-o", "a.PDF", b"%PDF"), ("--output", "a.Svg", b"<?xml")])
def test_the_suffix_picks_the_format(logs, flag, name, start):
    plot(logs, flag, logs / name)
    assert (logs / name).read_bytes().startswith(start)


def test_names_stay_text(tmp_path):
    write_run(tmp_path / "_a$x^$-0", [(1, 10)], env_id="=1+$b$")
    plot(tmp_path, "-o", tmp_path / "a.svg")
    plot(tmp_path, "-o", tmp_path / "a.csv")
    assert {"_a$x^$", "=1+$b$"} <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+$b$,_a$x^$,10,1,0,1"


def test_runs_without_an_episode_are_named(logs, capsys):
    waiting = [write_run(logs / "a", []), write_run(logs / "b", alg="a2c"), write_run(logs / "c")]
    (logs / "c" / "progress.csv").write_text("loss\n0.5\n")
    plot(logs, "-o", logs / "a.csv")
    errors = capsys.readouterr().err
    assert [folder for folder in waiting if f"{folder}: Left out" in errors] == waiting
    with pytest.raises(UsageError, match="nothing to plot"):
        plot(*waiting)


@pytest.mark.parametrize("name", ["ppo2-0/0.0.monitor.csv", "ppo2-0/progress.csv", "link.csv"])
def test_a_log_is_never_overwritten(logs, name):
    log = logs / "ppo2-0" / "0.0.monitor.csv"
    before = log.read_bytes()
    (logs / "link.csv").symlink_to(log)
    with pytest.raises(UsageError, match="a run's log"):
        plot(logs, "-o", logs / name)
    assert log.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "--smooth", 0], "Use 1 for no smoothing"),
        ([".", "-o", "a.jpg"], "ends in one of .png"),
        ([".", "typo"], "typo is not a folder"),
        ([".", "empty"], "empty holds no monitor.csv"),
        ([".", "--column", "sucess"], "No run has logged a column called"),
        ([".", "--labels", "a", "b"], "needs one for each folder"),
        ([".", "ppo2-0", "--labels", "a", "b"], "do not overlap"),
        ([".", "--size", "800x600"], "1 to 30 inches"),
        ([".", "--size", "1x1", "--title", "long " * 9], "do not fit in 1 by 1 inches"),
        ([".", "--title", "a", "-o", "a.csv"], "are for a picture"),
    ],
)
def test_bad_arguments_are_refused(logs, monkeypatch, arguments, message):
    monkeypatch.chdir(logs)
    Path("empty").mkdir()
    with pytest.raises(UsageError, match=message):
        plot(*arguments)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "baselines_repro.plot", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[1])
    assert "--smooth EPISODES" in result.stdout
    assert [name for name in ("matplotlib", "tensorflow", "pandas") if name in result.stderr] == []


def rows_of(logs, *arguments):
    plot(*arguments, "-o", logs / "out.csv")
    return [row.split(",") for row in (logs / "out.csv").read_text().splitlines()[1:]]


@pytest.mark.parametrize(
    ("band", "edges"), [("ci", (4 - 6.572411, 4 + 6.572411)), ("se", (2.472475, 5.527525)), ("range", (2, 7))]
)
def test_the_edges_of_each_band(tmp_path, band, edges):
    for seed, score in enumerate((2, 3, 7)):
        write_run(tmp_path / f"a-{seed}", [(score, 10)] * (1 if seed else 2))
    first, alone = rows_of(tmp_path, tmp_path, "--band", band)
    assert [float(cell) for cell in first[-2:]] == pytest.approx(edges, abs=1e-5)
    assert alone[-3:] == ["1", "", ""]


def test_a_figure_for_a_paper(logs):
    flags = (logs, "--labels", "Ours <$1$>", "--title", "A $title$", "--size", "3.25x2.5", "-o")
    plot(*flags, logs / "a.svg")
    texts = set(ElementTree.parse(logs / "a.svg").getroot().itertext())
    assert {"Ours <$1$>, 2 seeds", "A $title$", "Mean and 95% confidence interval (Student's t)"} <= texts
    plot(*flags, logs / "a.pdf")
    pdf = (logs / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/MediaBox [ 0 0 234 180 ]" in pdf


def test_labels_name_folders_or_lines_and_pool_no_settings(tmp_path):
    for name, lr in (("x/0", 1), ("x/1", 1), ("y/0", 2)):
        write_run(tmp_path / name, [(lr, 10)], alg="ppo2", settings={"lr": lr})

    def lines(*arguments):
        return [(row[1], row[3], row[-1]) for row in rows_of(tmp_path, *arguments)]

    assert lines(tmp_path / "y", tmp_path / "x", "--labels", "Z", "A") == [("Z", "2", "1"), ("A", "1", "2")]
    assert lines(tmp_path, "--labels", "Z", "A") == [("Z", "1", "2"), ("A", "2", "1")]
    assert lines(tmp_path, "--labels", "Z") == [("Z (lr=1)", "1", "2"), ("Z (lr=2)", "2", "1")]


def test_any_column_of_any_log(tmp_path, capsys):
    run = write_run(tmp_path / "sac", alg="sac", ranks=2)
    (run / "progress.csv").write_text("success rate,total timesteps,fps\n0.25,8,1\n")
    (run / "evaluation.csv").write_text("total_timesteps,mean_return,success_rate\n16,3,0.75\n")
    (run / "monitor.csv").write_text("#{}\nr,l,t,is_success\n1,4,0.1,True\n1,4,0.2,False\n")
    (write_run(tmp_path / "her", alg="her", ranks=2) / "progress.csv").write_text("epoch,test/success_rate,x\n3,1,0\n")
    rows = rows_of(tmp_path, tmp_path, "--column", "success_rate", "--column", "is_success")
    assert [row[2:5] for row in rows] == [
        ["evaluation/success_rate", "16", "0.75"],
        ["is_success", "4", "1"],
        ["is_success", "8", "0.5"],
        ["success_rate", "16", "0.25"],
        ["test/success_rate", "3", "1"],
    ]
    assert "her: It has logged no is_success" in capsys.readouterr().err


def test_a_run_that_only_cloned_shows_its_losses(tmp_path, capsys):
    run = write_run(tmp_path / "bc", [], alg="gail", ranks=2)
    (run / "progress.csv").write_text("cloning_steps,training_loss,validation_loss\n10,0.5,0.75\n")
    assert [row[2:5] for row in rows_of(tmp_path, run)] == [
        ["training_loss", "10", "0.5"],
        ["validation_loss", "10", "0.75"],
    ]
    out, err = capsys.readouterr()
    assert "up to 10 optimiser steps" in out and not err
