import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from baselines.bench import load_results
from baselines.logger import read_csv, read_json

from baselines_repro import UsageError

MONITOR = '# {"t_start": 100.5, "env_id": "A-v0"} \nr,l,t,is_success\n1.5,10,0.25,True\n-2.125,1200,1.5,False\n'
PROGRESS = "eprewmean,loss/policy,total_timesteps\nnan,1e-05,2048\n1.125,-0.25,4096\n"


def by_a_spreadsheet(text, delimiter=";", quoting=csv.QUOTE_MINIMAL):
    rows = csv.reader(text.splitlines())
    commas = [[cell.replace(".", ",") if cell.strip("-.0123456789") == "" else cell for cell in row] for row in rows]
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(commas)
    return file.getvalue()


UNTIDY = {
    "clean": lambda text: text,
    "cut": lambda text: text + "3.5,1",
    "no last line end": str.rstrip,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "Results, second try\n\n" + text,
    "padded": lambda text: text.replace(",", " , "),
    "semicolons": by_a_spreadsheet,
    "tabs": lambda text: by_a_spreadsheet(text, "\t"),
    "quoted": lambda text: by_a_spreadsheet(text, ",", csv.QUOTE_ALL),
}


def written(name, text):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize("change", UNTIDY)
def test_an_untidy_log_gives_the_clean_ones_frame(change):
    pd.testing.assert_frame_equal(
        read_csv(written("progress.csv", UNTIDY[change](PROGRESS))), pd.read_csv(io.StringIO(PROGRESS))
    )
    written("monitor.csv", UNTIDY[change](MONITOR))
    episodes = load_results(".")
    assert episodes.headers == [{"t_start": 100.5, "env_id": "A-v0"}]
    pd.testing.assert_frame_equal(episodes, pd.read_csv(io.StringIO(MONITOR), skiprows=1).reset_index())


def test_new_columns_capitals_and_a_cut_in_the_last_cell():
    frame = read_csv(written("progress.csv", "a,b\n1,2\na,c,b\n3,4,50\n5,6,7"))
    assert frame.fillna(0).to_dict("list") == {"a": [1, 3, 5], "b": [2, 50, 7], "c": [0, 4, 6]}
    with pytest.warns(UserWarning, match="line 4: it is cut short"):
        assert read_csv(written("progress.csv", "a,total_timesteps\n1,20\n3,50\n5,7")).a.tolist() == [1, 3]
    written("monitor.csv", MONITOR.replace("r,l,t", "R,L,T"))
    assert load_results(".").l.tolist() == [10, 1200]


def test_a_log_of_one_column_or_with_text():
    assert read_csv(written("progress.csv", "score\n1.5\n2\n")).to_dict("list") == {"score": [1.5, 2]}
    assert read_csv(written("progress.csv", 'note,n\n"a; b\nc",1\n')).to_dict("list") == {"note": ["a; b\nc"], "n": [1]}


def test_lines_of_json():
    assert read_json(written("progress.json", '\ufeff{"a": 1}\r\n\r\n{"a": 2}\r\n{"a": 3')).a.tolist() == [1, 2]
    with pytest.raises(UsageError, match="line 1"):
        read_json(written("progress.json", '{"a": 1\n{"a": 2}\n'))


@pytest.mark.parametrize(
    ("row", "message"), [('1.5,"1,200",2.5', "could mean 1200"), ("1.5,2", "cut short"), ("x,2,2.5", "not a plain")]
)
def test_a_doubtful_row_is_named(row, message):
    written("monitor.csv", f"{MONITOR}{row}\n1.5,10,3.5,True\n")
    with pytest.raises(UsageError, match=f"line 5: .*{message}"):
        load_results(".")
