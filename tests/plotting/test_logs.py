import pytest

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.logs import read_monitor, read_progress

TOP = '# {"t_start": 1798194828.16, "env_id": "Hopper-v4"} \n'
CLEAN = TOP + "r,l,t\r\n-1.5,10,0.123456\r\n2.125,1000,1.234567\r\n"
RESAVED_TOP = '"# {""t_start"": 1798194828.16";" ""env_id"": ""Hopper-v4""} ";\n'


@pytest.fixture
def log(tmp_path):
    def write(text):
        (path := tmp_path / "log.csv").write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.replace("# {", "#{"), id="stable baselines"),
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param(CLEAN.rstrip(), id="no final newline"),
        pytest.param(CLEAN + "-", id="cut in the return"),
        pytest.param(CLEAN + "3.0,2", id="cut in the length"),
        pytest.param(CLEAN + '"3.0","2', id="cut in quotes"),
        pytest.param(CLEAN.replace("\r\n", "\r\r\n,,\n"), id="blank rows"),
        pytest.param(CLEAN.replace("r,l,t", "R, L, T"), id="capitals"),
        pytest.param("Monday's run, 2nd try\n\n" + CLEAN, id="title"),
        pytest.param(CLEAN.replace("1.234567", "1.234567,True"), id="new cell"),
        pytest.param(TOP + "r,l,t\n-1.5,10,0.1\n" + TOP + "won,l,r,t\nTrue,1000,2.125,0.2\n", id="new header"),
        pytest.param(RESAVED_TOP + "r;l;t\n-1,5;10;0,123456\n2,125;1000;1,234567\n", id="semicolons"),
        pytest.param(TOP + '"r","l","t"\n"-1,5","10","0,1"\n"2,125","1000","1,2"\n', id="quoted decimal commas"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
    ],
)
def test_a_monitor_file_reads_the_same_however_it_was_saved(log, text):
    monitor = read_monitor(log(text))
    assert (monitor.task, list(monitor.returns), list(monitor.lengths)) == ("Hopper-v4", [-1.5, 2.125], [10, 1000])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("r,l,t\n1.0,2\n1.0,20,0.5\n", "line 3: it is cut short"),
        ("r,l,t\n#N/A,20,0.5\n", "line 3: '#N/A' is not a plain number"),
        ("r,l,t\n1.0,2.5,0.5\n", "line 3: the episode's length"),
        ("r,l,t\n23,5,20,0,5\n", "line 3: it has more cells than the header"),
        ('r,l,t\n"1,234",20,0.5\n', "line 3: 1,234 could mean 1234"),
        ("r;l;t\n1;1.000;0,5\n", "line 3: 1.000 could mean 1000"),
        ('r,l,t\n"1.0,20,0.5\n1.0,20,0.6\n', "line 3: its quotes do not pair up"),
        ("1.0,20,0.5\n", "has no header with the columns r and l"),
    ],
)
def test_doubtful_rows_are_refused_by_file_and_line(log, rows, message):
    with pytest.raises(UsageError, match=f"log.csv,? {message}"):
        read_monitor(log(TOP + rows))


@pytest.mark.parametrize("text", ["", TOP, TOP + "r,l,t\r\n"])
def test_a_run_that_has_just_begun_has_no_episodes(log, text):
    assert read_monitor(log(text)).returns.size == 0


def test_an_oversized_log_is_refused_unread(log):
    with (path := log(CLEAN)).open("r+b") as file:
        file.truncate(100_000_001)
    with pytest.raises(UsageError, match="limit of 100 MB"):
        read_monitor(path)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("eprewmean,misc/total_timesteps", [512, 1024]),
        ("ep_reward_mean,total_timesteps", [512, 1024]),
        ("mean 100 episode reward,steps", [512, 1024]),
        ("EpRewMean,TimestepsSoFar", [256, 512]),
    ],
)
def test_progress_counts_the_steps_of_all_ranks(log, header, expected):
    steps, returns = read_progress(log(f"{header}\nnan,64\n,128\n1.5,256\n2.5,512\n3.5,76"), ranks=2)
    assert (list(steps), list(returns)) == (expected, [1.5, 2.5])


def test_progress_that_starts_again_is_refused(log):
    with pytest.raises(UsageError, match="line 3: steps goes down"):
        read_progress(log("eprewmean,steps\n1,200\n2,100\n3,200\n"), ranks=1)
