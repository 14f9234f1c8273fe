"""How much data a study takes. The limits lie well above real use; docs/own-data.md lists them."""

from fedbenefit.core.errors import UserError

BYTES = 2_000_000_000
ROWS = 10_000_000
CELLS = 200_000_000
CELL_CHARACTERS = 10_000_000
COLUMNS = 2_000
CLIENTS = 1_000
CATEGORIES = 5_000


def check(count: int, limit: int, subject: str, unit: str, fix: str) -> None:
    if count > limit:
        raise UserError(f"{subject} has {count:,} {unit}, and the limit is {limit:,}. {fix}")


def check_shape(rows: int, columns: int, subject: str) -> None:
    check(columns, COLUMNS, subject, "columns", "Keep only the columns that the model needs.")
    check(rows, ROWS, subject, "rows", "Use a sample of each client's rows.")
    check(rows * columns, CELLS, subject, "cells", "Use fewer columns, or a sample of the rows.")
