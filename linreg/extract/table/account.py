"""The account of a pass: what the cells were like, which rows were left out, and why."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, listing, quoted
from linreg.extract.columns.forms import Form
from linreg.extract.columns.tally import Extent, Tally
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source
from linreg.extract.table.blocks import HEADER, LINES_KEPT, TOTALS, Block, Cause, Loss
from linreg.extract.table.decoded import Plan
from linreg.extract.table.totals import ColumnSums, Label, Place, Subtotals, Suspects, judge

LINES_IN_SOURCE = 1 << 40  # a row's position is its source's number times this, plus its line
Losses = dict[tuple[int, Cause], Loss]  # by source and cause


class Survey:
    """What a pass has found of one source."""

    def __init__(self, source: Source) -> None:
        self.source, self.suspects, self.plan = source, Suspects(), Plan(None, {}, [])
        self.lines = source.layout.lines_above if source.layout else 0
        self.by_place: dict[int, Tally] = {}
        self.parsed: Any = 0

    def add(self, block: Block, plan: Plan) -> None:
        for place, tally in block.tallies.items():
            self.by_place.setdefault(place, Tally()).add(tally, self.lines)
        self.suspects.add(block.suspects)
        self.plan, self.parsed = plan, self.parsed + block.parsed
        self.lines += int(block.lines[-1]) - 1

    def tallies(self, old: dict[str, Tally]) -> dict[str, Tally]:
        """By key. What this pass did not look at stays as it was known."""
        found, sums = dict(self.by_place), sum(self.suspects.labelled.values(), self.suspects.body)
        for place, row in self.plan.numeric.items():
            tally = found[place] = replace(found.get(place, Tally()), span=_span(sums, row))
            low, high, *_ = tally.span or Extent()
            whole = Form("number", "", "small" if low < 1000 else "whole", True)
            mark, fraction = self.plan.columns[place].decimal, -1 <= low <= high <= 1
            decimal = Form("number", "", mark, plain=True, fraction=fraction)
            wholes, decimals = self.parsed[:, row].tolist()
            tally.forms = tally.forms + Counter({whole: wholes, decimal: decimals})
        new = dict(old)
        for place, tally in found.items():
            known, unit = old[key := self.source.keys[place]], self.source.units.get(place, "")
            values, span = tally.values or known.values, tally.span or known.span
            new[key] = replace(tally, values=values, span=span, declared=unit)
        return new

    def located(self, error: LineError) -> LinregError:
        line, cause = error.args
        return LinregError(f"{self.source.name}, {self.source.place([self.lines + line])}: {cause}")


@dataclass
class Account:
    sources: list[Source]
    surveys: list[Survey] = field(default_factory=list)
    losses: Losses = field(default_factory=dict)
    gaps: Losses = field(default_factory=dict)  # faults that cost no row
    starts: list[int] = field(default_factory=list)  # each block's position
    used: int = 0
    notes: list[str] = field(default_factory=list)  # on close calls in reading numbers
    rows: pd.DataFrame | None = None  # a short table is kept

    def add(self, source: int, block: Block, plan: Plan) -> int:
        """Returns the position that the block's lines count from."""
        survey = self.surveys[source]
        for total, own in ((self.losses, block.losses), (self.gaps, block.gaps)):
            for cause, new in own.items():
                old = total.get((source, cause), Loss(0, [], new.example))
                lines = old.lines + [survey.lines + line for line in new.lines]
                total[source, cause] = Loss(old.count + new.count, lines[:LINES_KEPT], old.example)
        self.used += int(np.count_nonzero(block.keep))
        self.starts.append(source * LINES_IN_SOURCE + survey.lines)
        survey.add(block, plan)
        for place, most in (plan.most_values or {}).items():
            if place in survey.by_place and len(survey.by_place[place].values) > most:
                raise TooManyValues(self)
        return self.starts[-1]

    def totals(self) -> dict[int, frozenset[Label | Place]]:
        """The rows of totals, by source."""
        found = {}
        for i, survey in enumerate(self.surveys):
            try:
                found[i] = frozenset(judge(survey.suspects) if survey.suspects.largest else ())
            except Subtotals:
                cause = "the rows add up to a multiple of their total, so some are subtotals"
                raise LinregError(f"{survey.source.name}: {cause}: remove those") from None
        return {i: totals for i, totals in found.items() if totals}

    @property
    def dropped(self) -> int:
        return sum(loss.count for (_, cause), loss in self.losses.items() if cause != HEADER)

    def place(self, source: int, lines: list[int]) -> str:
        where = self.sources[source].place(lines)
        return f"{self.sources[source].name} {where}" if len(self.sources) > 1 else where

    def places(self, positions: list[int]) -> str:
        by_source: dict[int, list[int]] = {}
        for source, line in (divmod(position, LINES_IN_SOURCE) for position in positions):
            by_source.setdefault(source, []).append(line)
        return "; ".join(self.place(*item) for item in by_source.items())

    def explained(self, gaps: bool = False) -> list[str]:
        """One line for each cause, the costliest first."""
        by_cause: dict[Cause, list[tuple[int, Loss]]] = {}
        for (source, cause), loss in (self.gaps if gaps else self.losses).items():
            by_cause.setdefault(cause, []).append((source, loss))
        lines = []
        for cause, losses in by_cause.items():
            count, example = sum(loss.count for _, loss in losses), losses[0][1].example
            first = [i * LINES_IN_SOURCE + line for i, loss in losses for line in loss.lines]
            where = self.places(first[:LINES_KEPT]) + ", ..." * (count > LINES_KEPT)
            like = f", like {quoted(example)}" if example.strip() else ""
            rows = f"{count:,} row{'s' * (count > 1)}"
            lines.append((count, f"{rows}: {' '.join(cause).strip()}{like} ({where})"))
        return [line for _, line in sorted(lines, key=lambda item: -item[0])]

    def require(self, rows: int, most: bool = True, remedy: str = "") -> None:
        """Refuse a table with fewer usable rows than this, or that has lost `most` of them."""
        files = listing([source.name for source in self.sources], most=3)
        real = (loss for (_, cause), loss in self.losses.items() if cause not in (HEADER, TOTALS))
        lost = sum(loss.count for loss in real)
        why = "".join(f"\n  {line}" for line in self.explained()[:2])
        if lost > self.used and (most or not self.used):
            raise LinregError(
                f"{lost:,} of {lost + self.used:,} rows in {files} cannot be used: "
                f"mend them, or train without their column{remedy}{why}"
            )
        if self.used < rows:
            found = {0: "no rows", 1: "only one usable row"}.get(self.used, "too few rows")
            raise LinregError(f"{files} has {found}: at least {rows} needed{why}")


class TooManyValues(Exception):
    """A text column has outgrown its limit, so the choice of columns must be made again."""

    def __init__(self, account: Account) -> None:
        self.account = account


def _span(sums: ColumnSums, row: int) -> Extent | None:
    if not sums.rows or not (count := int(sums.count[row])):
        return None
    low, high, total = float(sums.low[row]), float(sums.high[row]), float(sums.total[row])
    consecutive = high - low + 1 == count and 2 * total == count * (low + high)
    return Extent(low, high, bool(sums.rising[row]), consecutive)
