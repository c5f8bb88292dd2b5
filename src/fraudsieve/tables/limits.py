"""The sizes past which input is refused."""

from fraudsieve.schema.errors import InputError

MOST_COLUMNS = 2_000
MOST_CELLS = 1_000_000_000
MOST_SHEET_CELLS = 50_000_000
MOST_CLASSES = 50
LONGEST_VALUE = 4_096
"""Characters in a value that a model reads. A longer one breaks its row; free text is cut."""
LONGEST_CELL = 2**20
"""Characters in any cell. A longer one is nearly always an unclosed quote, and stops the file."""
LARGEST_FILE = 4 * 2**30
ALWAYS_UNPACKED = 256 * 2**20
PIECE_ROWS = 131_072
"""The most rows in a piece of a table that is too long to read at once."""
HIGHEST_PACKING = 100
"""How many times its own size a packed file may grow, once it is past ALWAYS_UNPACKED."""


def tolerated(rows: int) -> int:
    """How many broken rows count as a few: 5%, or up to ten while most rows are good."""
    return max(rows // 20, min(10, rows // 2))


def check_shape(name: str, columns: int, rows: int = 0) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has more than the limit of {MOST_COLUMNS:,} columns; export fewer."
        )
    if columns * rows > MOST_CELLS:
        raise InputError(
            f"{name} has more than the limit of {MOST_CELLS:,} cells; export a shorter period."
        )


def check_sheet(name: str, cells: int) -> None:
    if cells > MOST_SHEET_CELLS:
        raise InputError(
            f"{name} has a sheet that spans more than the limit of {MOST_SHEET_CELLS:,} cells; "
            "delete any stray cells far from the table, or save it as CSV."
        )


def check_size(name: str, packed: int, unpacked: int) -> None:
    if unpacked > LARGEST_FILE:
        raise InputError(
            f"{name} holds more than the limit of {LARGEST_FILE // 2**30} GB; "
            "split it, or save it as Parquet."
        )
    check_packing(name, packed, unpacked)


def check_packing(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, HIGHEST_PACKING * packed):
        raise InputError(
            f"{name} unpacks to more than the limit of {HIGHEST_PACKING} times its size; "
            "if it is a real table, unpack it first."
        )


def oversized(name: str) -> InputError:
    return InputError(
        f"{name} has a cell past the limit of {LONGEST_CELL:,} characters, or a line past 1 MB; "
        "shorten it, or close the quote that was left open."
    )
