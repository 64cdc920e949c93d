"""All that decides which values a pass sees.

A pass is planned from an Interpretation, and the table is read again if the whole file leads to
another. So a rule can reach the cells only as a field here, and every field is compared.
"""

from collections.abc import Sequence
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.extract.columns.tally import Tally
from linreg.extract.table.decoded import RowCheck
from linreg.extract.table.labels import Label
from linreg.extract.table.totals import RowAddress


class Rule(NamedTuple):
    """How one column is read."""

    column: Column
    decimal_marks: list[str]  # of a numeric column, in each source
    missing_codes: frozenset[float]  # like -999
    positive: bool  # a cell that is not above 0 is a fault
    optional: bool  # a fault does not cost the row

    @property
    def key(self) -> str:
        return fold(self.column.name)

    def column_in(self, source: int) -> Column:
        if not self.decimal_marks:
            return self.column
        return self.column._replace(decimal=self.decimal_marks[source])


class Interpretation(NamedTuple):
    """The rules by which one pass reads the table. Two equal ones give the same values."""

    rules: list[Rule]
    target: str | None
    survey_only: bool  # no column is used yet, so the pass does no work
    totals: dict[int, frozenset[Label | RowAddress]]  # the rows to leave out, by source
    row_checks: Sequence[RowCheck]

    def limited_to(self, seen: dict[str, Tally]) -> "Interpretation":
        """Return a copy without the missing codes that no cell holds, which are no reason to read
        again.
        """
        rules = []
        for rule in self.rules:
            codes = rule.missing_codes.intersection(seen[rule.key].codes)
            rules.append(rule._replace(missing_codes=codes))
        return self._replace(rules=rules)
