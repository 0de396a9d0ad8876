"""Ids keep the columns and the types that their table gave them."""

from datetime import date

import pandas as pd
import polars as pl
import pytest

import foreframe as ff


def sales(**ids):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=4), "sold": [3.0, 1, 4, 1]})
    return days.merge(pd.DataFrame(ids), how="cross")  # so that the series take turns


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([30, 4]),
        pd.Series([30, 4], dtype="uint8"),
        pd.Series([2**60 + 1, 2**60]),
        pd.Series([1.5, 2.0]),
        pd.Series(["30", "4"]),
        pd.Series([True, False]),
        pd.Series([date(2020, 1, 2), date(2019, 5, 6)]),
        pd.Series(["b", "a"], dtype="category"),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_a_frames_ids_keep_their_type(ids):
    data = ff.read(sales(shop=ids), id="shop", time="day")
    pd.testing.assert_index_equal(data.id_table.index, pd.Index(ids, name="shop"), exact="equiv")
    assert not data.id_table.columns.size


def test_polars_integers_stay_integers():
    data = ff.read(pl.from_pandas(sales(shop=[30, 4])), id="shop")
    assert data.id_table.index.tolist() == [30, 4]


@pytest.mark.parametrize(
    ("written", "read"),
    [(["30", "-4"], [30, -4]), (["007", "7"], None), (["1", "a"], None), (["9" * 16, "1"], None)],
)
def test_a_text_file_gives_integers_only_where_nothing_is_lost(tmp_path, written, read):
    sales(shop=written).to_csv(tmp_path / "sales.csv", index=False)
    data = ff.read(tmp_path / "sales.csv", id="shop")
    assert data.id_table.index.tolist() == (read or written)
    assert data.ids == tuple(written)


def test_several_id_columns_stay_apart_and_group_the_series():
    table = sales(region=["n/e", "s", "n/e", "w"], shop=[1, 1, 2, 3])
    data = ff.read(table.assign(sold=table.sold.where(table.shop < 3)), id=["region", "shop"])
    assert data.id_table.index.tolist() == list(data.ids)
    assert data.id_table.to_dict("list") == {"region": ["n/e", "s", "n/e"], "shop": [1, 1, 2]}
    groups, places = data.grouped(["shop"])
    assert (groups.index.tolist(), places.tolist()) == ([1, 2], [0, 0, 1])
    assert data.grouped(["shop", "region"])[0].index.tolist() == ["1/n/e", "1/s", "2/n/e"]
    with pytest.raises(ff.InputError, match='unknown id column "shops"; did you mean "shop"'):
        data.grouped(["shops"])
