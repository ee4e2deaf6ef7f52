import io

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def prices():
    columns = {"close": [1.0, np.nan, 3.0], "held": [0, 0, 0], "name": [*"abc"]}
    return pd.DataFrame(columns, pd.date_range("2018-03-04", periods=3, freq="12H"))


def test_one_row_is_a_number(prices):
    assert (float(prices.close[2:]), int(prices.held[:1])) == (3, 0)
    with pytest.raises(TypeError, match="3 items"):
        float(prices.close)


def test_rows_added_to_an_empty_frame_keep_their_types():
    empty, rows = pd.DataFrame(columns=["price", "count"]), pd.DataFrame({"price": [1.5], "count": [2]})
    for joined in (empty.append(rows), pd.concat([empty, rows]), empty.append({"price": 1.5, "count": 2}, True)):
        assert joined.price.dtype == np.float64 and joined["count"].tolist() == [2]


@pytest.mark.parametrize(
    ("texts", "form"),
    [
        (["2018-03-04 05:00"], "%Y-%m-%d %H"),
        (["2018-03-04T05:00:00"], "%Y-%m-%d"),
        (["2018-03-04 05:00", "5 March 2018"], None),
        (["04.03.2018 5"], "%d.%m.%Y %H"),
    ],
)
def test_dates_are_read_leniently(texts, form):
    assert pd.to_datetime(pd.Series(texts), format=form, infer_datetime_format=True)[0] == pd.Timestamp(2018, 3, 4, 5)


def test_what_is_no_date_is_still_refused():
    for form in (None, "%Y-%m-%d", "%d.%m.%Y"):
        with pytest.raises(ValueError):
            pd.to_datetime(["soon"], format=form)


def test_whole_numbers_are_positions_unless_they_are_labels(prices):
    assert prices.close[-1] == prices.iloc[2][0] == prices.ix[2, "close"] == prices.ix["2018-03-05 00:00", 0] == 3
    assert prices.ix[1:, ["held", "name"]].shape == (2, 2)
    assert pd.Series([5, 6], [1, 0]).ix[0] == 6
    with pytest.raises(KeyError):
        pd.Series([5, 6])[-1]


def test_writing_in_a_column_changes_the_frame_and_no_copy(prices):
    copy = prices.rename(columns=str.upper)
    prices["close"].fillna(2, inplace=True)
    prices["close"][0] = 7
    column = prices.held
    column.iloc[1] = 0.5
    column[2] = 4
    assert prices[["close", "held"]].to_numpy().tolist() == [[7, 0], [2, 0.5], [3, 4]]
    assert copy.CLOSE[0] == 1 and not copy.HELD.any()
    prices["held"] = 9
    column[0] = 1
    assert prices.held.tolist() == [9] * 3


def test_a_column_widens_for_a_value_that_it_cannot_hold(prices):
    prices.loc[prices.index[0], "held"] = 0.5
    prices.iat[1, 1] = 1.5
    assert prices.held.tolist() == [0.5, 1.5, 0] and prices.held.dtype == prices.close.dtype == np.float64


def test_values_can_be_written_without_changing_the_frame_that_they_came_from(prices):
    values = prices.drop(["held", "name"], 1).values
    values -= 1
    assert (values[0, 0], prices.close[0]) == (0, 1)


def test_old_arguments_are_taken(prices):
    assert prices.mean().to_dict() == {"close": 2, "held": 0}
    assert prices.close.resample("1M").max().tolist() == [3]
    assert pd.concat([prices.close, prices.held], 1).fillna(method="pad").dropna(0).shape == (3, 2)
    assert pd.read_csv(io.StringIO("a\n1\n"), squeeze=True, delim_whitespace=True).tolist() == [1]


def test_a_date_is_joined_from_columns_or_read_by_a_function():
    def read(**options):
        return pd.read_csv(io.StringIO("day,hour,close\n2018.03.04,0930,1.5"), **options)

    moment = pd.Timestamp("2018-03-04 09:30")
    assert read(parse_dates=[[0, 1]]).to_dict("list") == {"day_hour": [moment], "close": [1.5]}
    assert read(parse_dates={"at": ["day", "hour"]}, index_col=0).close.to_dict() == {moment: 1.5}
    swapped = read(parse_dates=True, index_col="day", date_parser=lambda day: pd.to_datetime(day, format="%Y.%d.%m"))
    assert swapped.hour.to_dict() == {pd.Timestamp("2018-04-03"): 930}


def test_dates_count_nanoseconds():
    read = pd.read_csv(io.StringIO("a,b\n1970-01-02,1970-01-02"), parse_dates=["a", "b"], index_col="a")
    for dates in (pd.to_datetime(["1970-01-02"]), pd.date_range("1970-01-02", periods=1), read.index, read.b):
        assert dates.values.astype(np.int64) // 10**9 == [86400]


def test_frequencies_have_their_old_letters_everywhere(prices):
    assert prices.groupby(pd.Grouper(freq="A")).size().tolist() == [3]
    assert prices.close.rolling("24H").count().tolist() == [1, 1, 1]
    assert prices.index.floor("1440T").day.tolist() == [4, 4, 5]
    assert prices.resample("MS").size().index.day.tolist() == [1]
    assert len(prices["2018-03-04"]) == 2 and prices.index.weekofyear.tolist() == [9, 9, 10]
    with pytest.raises(KeyError):
        prices["open"]


def test_calls_give_their_old_results(prices):
    assert prices.close.pct_change().tolist()[1:] == [0, 2]
    assert pd.Series(["$1,000.5"]).str.replace("[$,]", "").str.replace(".", ",").tolist() == ["1000,5"]
    assert pd.get_dummies(prices).values.dtype == np.float64
    assert prices.name.dtype == object and prices.name.replace({"a": 1, "b": 2, "c": 3}).dtype == np.int64


def test_groups_and_windows_leave_text_out(prices):
    assert prices.groupby("held").mean().to_dict("list") == {"close": [2]}
    assert prices.groupby("name")["close", "held"].sum().shape == (3, 2)
    assert list(prices.rolling(2).mean()) == list(prices.resample("D").mean()) == ["close", "held"]


def test_a_series_takes_a_method_and_a_new_axis(prices):
    assert prices.close.fillna(method="ffill").tolist() == [1, 1, 3]
    assert prices.close.interpolate(method="linear")[:, None].tolist() == [[1], [2], [3]]
    assert pd.rolling_mean(np.array([1, 3, 5]), 2)[1:].tolist() == [2, 4]
    assert pd.to_numeric(prices.name, errors="ignore").tolist() == [*"abc"]
    with pd.option_context("display.precision", 6):
        pd.set_option("precision", 2)
        assert pd.options.display.precision == 2


def test_a_pivot_takes_its_rows_first():
    scores = pd.DataFrame({"seed": [0, 0, 0], "step": [1, 2, 3], "score": [4, 5, 6]})
    assert scores.pivot("seed", "step", "score").values.tolist() == [[4, 5, 6]]


def test_coercing_loses_only_what_is_no_date():
    dates = pd.to_datetime(pd.Series(["2018-03-04", "2018-03-05 12:00", "none"]), errors="coerce")
    assert dates.isna().tolist() == [False, False, True]
    assert pd.to_datetime([10**9], errors="coerce")[0] == pd.to_datetime(1, errors="coerce", unit="s")


def test_writing_in_a_columns_values_changes_its_frame_and_no_other(prices):
    renumbered = prices.reset_index(drop=True)
    renumbered["close"].values[0] = 7
    assert (renumbered["close"][0], prices["close"].iloc[0]) == (7, 1)
    prices["held"].values[0] = 8
    assert (renumbered["held"][0], prices["held"].iloc[0]) == (0, 8)
