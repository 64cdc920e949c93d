"""A column's original cells, which the reader passes on so that they can be written out again."""

from typing import Any, NamedTuple


class Percent(float):
    """A workbook's number that is shown in percent: 0.12 for 12%."""

    @property
    def shown(self) -> str:
        """Return the percentage as text without the % symbol, such as "12" for 0.12."""
        return f"{100 * self:.15g}"  # more digits would only show the product's rounding


class Kept(NamedTuple):
    """Some rows of one column."""

    text: Any  # a pyarrow array: each cell as it was written
    numbers: Any = None  # a numpy array, if the model read it as numbers: NaN where it found none
    typed: Any = None  # if its source has types: a pyarrow array, or a list of a workbook's values
