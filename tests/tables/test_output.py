import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraudsieve.schema.errors import InputError
from fraudsieve.tables import check_output, read_raw, write

FRAME = pl.DataFrame({"=name": ["=1+1", " @x", "-2+3", "-12.5", "plain", None], "n": range(-3, 3)})


@pytest.mark.parametrize("name", ["out.csv", "new/out.CSV.gz"])
def test_formulas_stay_text_in_csv(tmp_path, name):
    write(FRAME, tmp_path / name)
    back = read_raw(tmp_path / name)
    assert back["'=name"].to_list() == ["'=1+1", "' @x", "'-2+3", "-12.5", "plain", None]
    assert back["n"][0] == "-3"


def test_parquet_is_written_as_it_is(tmp_path):
    write(FRAME, tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), FRAME)


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(InputError, match="cannot be written"):
        write(pl.DataFrame({"nested": [[1]]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", [".", "out.xlsx", "file/out.csv"])
def test_bad_destinations_are_refused_beforehand(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        check_output(tmp_path / name)
