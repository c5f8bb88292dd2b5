import bz2
import gzip
import json
import lzma
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.records import TIME
from fraudsieve.tables import read, read_raw
from tests.tables.payments import ROWS, amount, learned, micros, moment, payments

CSV = payments().write_csv()
LINES = CSV.splitlines()
TYPED = payments(time=moment, amount=amount).cast({"age": pl.Int64, "label": pl.Int64})
JSON_LINES = TYPED.write_ndjson()
SWAP = str.maketrans(".,", ",.")


def written(separator=",", **columns):
    return payments(**columns).write_csv(separator=separator)


def dated(layout):
    return written(time=lambda row: moment(row).strftime(layout))


SAVED = {
    "semicolons": written(";", amount=lambda row: f"{amount(row):,.2f} €".translate(SWAP)),
    "tabs": written("\t"),
    "bars": written("|"),
    "dollars": written(amount=lambda row: f"${amount(row):,.2f}"),
    "quotes": payments().write_csv(quote_style="always"),
    "spaces": payments().write_csv(quote_style="always").replace(",", ", "),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "utf-16": written("\t").encode("utf-16"),
    "utf-16 without a mark": written("\t").encode("utf-16-le"),
    "utf-16 the other way round": CSV.encode("utf-16-be"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "title": "Payments, January\nExported by:,Accounts\n\n" + CSV,
    "wide details": "Bank,Account,From,To,Holder,Branch,Made by\n\n" + CSV,
    "padded title": "Payments,,,,,,\n,,,,,,\n" + CSV,
    "separator line": "sep=;\n" + written(";"),
    "empty rows": "\n".join([*LINES[:5], "", "  ", ",,,,,,", *LINES[5:], "", ""]),
    "last separator": CSV.replace("\n", ",\n"),
    "last separator below the header": "\n".join([LINES[0], *(f"{x}," for x in LINES[1:])]),
    "totals": CSV + "Total,,,109590.00,,,\n",
    "day first": dated("%d/%m/%Y %H:%M:%S"),
    "month first": dated("%m/%d/%Y %I:%M:%S %p"),
    "short year first": dated("%y/%m/%d %H:%M:%S"),
    "month names": dated("%d %b %Y %H:%M:%S"),
    "epochs": written(time=lambda row: micros(*moment(row).timetuple()[:6]) // 1000),
    "serial days": written(time=lambda row: 45293 + (34215 + 46800 * row) / 86400),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "json lines": JSON_LINES,
    "json lines under a comment": "// exported\n" + JSON_LINES,
    "json array": json.dumps(json.loads(TYPED.write_json()), indent=1),
}


@pytest.fixture(scope="module")
def clean():
    return learned(payments())


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_same(source, clean, **flags):
    for table in (learned(source, **flags), read(source, clean.spec)):
        assert_frame_equal(table.records, clean.records)
        assert not table.causes()


def test_a_clean_file_has_the_right_values(save):
    first = ("000", 12.25, "genève", 20.0, "T0000", micros(2024, 1, 2, 9, 30, 15), 1, None, None)
    assert learned(save(CSV)).records.row(0) == first


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_records(way, save, clean):
    assert_same(save(SAVED[way]), clean)


@pytest.mark.parametrize(
    ("town", "encoding"),
    [
        ("Crème à côté", "cp1252"),
        ("£12.50", "cp1252"),
        ("Płatność kartą Łódź", "cp1250"),
        ("Нижний Новгород", "cp1251"),
        ("上海市浦东新区", "gbk"),
        ("東京都のコンビニ①", "cp932"),
        ("👩 ℃ № ㎡", "utf-8"),
        ("Genève", "utf-32"),
    ],
)
def test_other_scripts(town, encoding, save):
    path = save(written(town=lambda row: town).encode(encoding))
    assert read_raw(path)["town"][0] == town


def test_names_match_in_any_order_case_and_spacing(clean):
    frame = payments()[:, ::-1].rename(lambda name: f" {name.upper().replace('_', ' ')} ")
    assert_frame_equal(read(frame, clean.spec).records, clean.records)


def test_a_folder_or_archive_of_files_saved_in_different_ways(tmp_path, clean):
    folder = tmp_path / "days [1]"
    folder.mkdir()
    payments()[:20].write_csv(folder / "1.csv")
    TYPED[20:40, ::-1].rename(str.upper).write_parquet(folder / "2.parquet")
    TYPED[40:].write_excel(folder / "3.xlsx")
    (folder / "README.txt").write_text("Daily files.")
    (folder / "~$3.xlsx").write_text("lock")
    assert_same(folder, clean)
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    assert_same(tmp_path / "days.zip", clean)


def test_workbooks(tmp_path, clean):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "Made up")
        sheet = book.add_worksheet("Payments")
        sheet.write("B2", "January")
        TYPED.write_excel(book, sheet, position="B4")
    assert_same(path, clean)
    with xlsxwriter.Workbook(path) as book:
        TYPED.reverse().write_excel(book, "Old")
        TYPED.write_excel(book, "New")
    with pytest.raises(InputError, match="--sheet with one of Old, New"):
        learned(path)
    assert_frame_equal(learned(path, sheet="new").records, clean.records)


def test_a_date_and_a_time_in_separate_cells_of_a_workbook(tmp_path, clean):
    frame = TYPED.with_columns(date=pl.col("time").dt.date(), time=pl.col("time").dt.time())
    frame.write_excel(tmp_path / "book.xlsx")
    table = learned(tmp_path / "book.xlsx")
    assert table.spec.time == "date+time"
    assert table.records[TIME].equals(clean.records[TIME])


def test_frames_of_each_library_agree_and_are_not_changed(clean):
    typed = TYPED.with_columns(
        pl.col("town").cast(pl.Categorical), pl.col("amount").cast(pl.Float32)
    )
    pandas = typed.to_pandas()
    before = pandas.copy()
    zoned = pandas.assign(time=pandas["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    frames = [typed, typed.lazy(), typed.to_arrow(), pandas, zoned, pandas.astype(object)]
    for frame in [*frames, pandas.convert_dtypes(), pandas.set_index("transaction_id")]:
        assert_same(frame, clean)
    pd.testing.assert_frame_equal(pandas, before)


def test_long_ids_among_blanks_survive(save):
    ids = [None if row % 5 == 0 else 1234567890123456780 + row % 12 for row in range(ROWS)]
    frame = TYPED.with_columns(customer_id=pl.Series(ids))
    nullable = TYPED.to_pandas().assign(customer_id=pd.array(ids, dtype="Int64"))
    for source in (save(frame.write_csv()), save(frame.write_ndjson(), "a.jsonl"), nullable):
        assert learned(source).records["customer_id"].to_list() == [n and str(n) for n in ids]
    assert "rounded" in learned(frame.to_pandas()).notes[0]


def test_nested_json_becomes_columns(save):
    rows = TYPED.with_columns(customer=pl.struct(id="customer_id")).drop("customer_id")
    assert learned(save(rows.write_ndjson())).spec.entity == ("customer.id",)


def test_raw_cells_stay_as_written(save):
    assert_frame_equal(read_raw(save(CSV)), payments())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (LINES[0], "no rows"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (gzip.compress(CSV.encode(), mtime=0)[:200], "damaged"),
        (bytes(range(256)) * 20, "not a table"),
        (CSV.replace("T0007,", 'T0007,"'), "row 9: a quote is never closed"),
        (CSV.replace(",Genève", ',"Genève', 2), "row 2: a quote is never closed"),
        (",".join(f"c{n}" for n in range(3000)) + "\n", "2,000 columns"),
        (CSV + "x" * 1_100_000 + ",,,,,,\n", "1,048,576 characters"),
        (JSON_LINES + json.dumps({"town": "x" * 2**22}), "a line past 1 MB"),
        (written(label=lambda row: f"kind {row}"), "50 classes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_their_cause(content, message, save):
    with pytest.raises(InputError, match=message):
        learned(save(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv does not exist"):
        learned(tmp_path / "nothing.csv")


def test_a_packing_bomb_is_refused(save):
    with pytest.raises(InputError, match="100 times its size"):
        learned(save(gzip.compress(b"1,2\n" * 2**20) * 70))


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "label")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="stray cells"):
        learned(tmp_path / "book.xlsx")
