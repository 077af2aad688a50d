"""Results in pyarrow, pandas, Polars, DuckDB and Parquet."""

import gc
import importlib.util

import duckdb
import polars
import pyarrow
import pyarrow.parquet
import pytest
import tracelith


def rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns)))


def test_types_nulls_and_units(trace):
    table = trace.query("SELECT dur, 0.5, name, x'00', NULL AS empty FROM slice LIMIT 3").to_arrow()
    table.validate(full=True)
    assert list(map(str, table.schema.types)) == ["int64", "double", "string", "binary", "null"]
    assert table.schema.field("dur").metadata == {b"unit": b"ns"}
    assert list(map(str, trace.query("SELECT ts, name FROM slice LIMIT 0").to_arrow().schema.types)) == [
        "int64",
        "string",
    ]


def test_every_table_reaches_arrow_and_parquet(trace, tmp_path):
    paths = trace.to_parquet(tmp_path / "new")
    assert sorted(paths) == sorted((tmp_path / "new").iterdir())
    assert trace.to_parquet(tmp_path, "gpu") == [tmp_path / "gpu.parquet"]
    for name, path in zip(trace.tables, paths, strict=True):
        table = trace.table(name).to_arrow()
        table.validate(full=True)
        assert pyarrow.parquet.read_table(path).equals(table)
        if name != "slice_arg":
            assert rows(table) == list(trace.table(name))


def test_a_mixed_column_is_text_in_arrow(trace):
    arguments = trace.table("slice_arg")
    assert {type(value) for _, _, value in arguments} >= {int, float, str}
    assert arguments.to_arrow()["value"].to_pylist() == [None if v is None else str(v) for _, _, v in arguments]


@pytest.mark.parametrize("has_pyarrow", [True, False])
def test_pandas_keeps_times_exact(trace, monkeypatch, has_pyarrow):
    if not has_pyarrow:
        monkeypatch.setattr(importlib.util, "find_spec", lambda *_: None)
    result = trace.query("SELECT ts, iif(id, ts, NULL) AS gappy, dur / 2.0 AS half, name FROM slice LIMIT 5")
    frame = result.to_pandas()
    assert list(map(str, frame.dtypes[:3])) == ["int64", "Int64", "float64"]
    assert list(frame.itertuples(index=False, name=None))[1:] == list(result)[1:]
    assert frame["gappy"].isna().tolist() == [True, False, False, False, False]
    assert trace.query("SELECT ts, name FROM slice LIMIT 0").to_pandas().shape == (0, 2)
    mixed = trace.query("VALUES (1, 1, 1), ('a', x'61', 0.5)").to_pandas()
    assert list(mixed.itertuples(index=False, name=None)) == [("1", b"1", 1.0), ("a", b"a", 0.5)]


def test_polars_and_duckdb_take_a_result_directly(trace):
    kernels = trace.query("SELECT * FROM gpu_kernel")
    expected = list(trace.query("SELECT rank, sum(dur), max(name) FROM gpu_kernel GROUP BY 1 ORDER BY 1"))
    assert duckdb.sql("SELECT rank, sum(dur), max(name) FROM kernels GROUP BY 1 ORDER BY 1").fetchall() == expected
    sums = polars.DataFrame(kernels).group_by("rank").agg(polars.sum("dur"), polars.max("name"))
    assert sums.sort("rank").rows() == expected


def test_a_stream_outlives_its_result_and_its_trace(training):
    with tracelith.open(training) as trace:
        reader = pyarrow.RecordBatchReader.from_stream(trace.table("gpu_kernel"))
        unread = trace.table("slice").__arrow_c_stream__()
    gc.collect()
    assert reader.read_all().num_rows == 440
    with pytest.raises(ZeroDivisionError):  # the capsule dies while an exception is pending
        _ = [unread, (unread := None), 1 / 0]


def test_long_texts_shorten_the_batches(trace):
    sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 70) SELECT i, ? FROM n"
    batches = pyarrow.RecordBatchReader.from_stream(trace.query(sql, ["k" * (4 << 20)]))
    numbers = [batch["i"].to_pylist() for batch in batches]
    assert len(numbers) > 1
    assert sum(numbers, []) == list(range(1, 71))
