"""The account of a reading: which rows were left out, why, and where they are."""

from dataclasses import dataclass, field

from linreg.errors import LinregError, quoted
from linreg.extract.sources import Source

LINES_KEPT = 3
Cause = tuple[str, str]  # a column's name, or "" for the whole row; and what is wrong
TOTALS: Cause = ("", "totals")
HEADER: Cause = ("", "the header again")


@dataclass(frozen=True)
class Loss:
    count: int
    lines: list[int]  # the first few
    example: str


@dataclass
class Account:
    sources: list[Source]
    notes: list[str]  # on close calls in reading numbers
    losses: dict[tuple[int, Cause], Loss] = field(default_factory=dict)  # by source and cause
    blocks: list[tuple[int, int, int]] = field(default_factory=list)  # source, lines, rows above
    used: int = 0

    def add(self, source: int, lines_above: int, rows: int, losses: dict[Cause, Loss]) -> None:
        self.blocks.append((source, lines_above, self.used))
        self.used += rows
        for cause, new in losses.items():
            old = self.losses.get((source, cause), Loss(0, [], new.example))
            lines = old.lines + [lines_above + line for line in new.lines]
            self.losses[source, cause] = Loss(
                old.count + new.count, lines[:LINES_KEPT], old.example
            )

    @property
    def dropped(self) -> int:
        return sum(loss.count for (_, cause), loss in self.losses.items() if cause != HEADER)

    def place(self, source: int, lines: list[int]) -> str:
        where = self.sources[source].place(lines)
        return f"{self.sources[source].name} {where}" if len(self.sources) > 1 else where

    def explained(self) -> list[str]:
        """One line for each cause, the costliest first."""
        lines = []
        for (source, cause), loss in sorted(self.losses.items(), key=lambda item: -item[1].count):
            like = f", like {quoted(loss.example)}" if loss.example.strip() else ""
            more = ", ..." if loss.count > len(loss.lines) else ""
            rows = f"{loss.count:,} row{'s' * (loss.count > 1)}"
            why = " ".join(cause).strip()
            lines.append(f"{rows}: {why}{like} ({self.place(source, loss.lines)}{more})")
        return lines

    def require(self, rows: int, most: bool = True) -> None:
        """Refuse a table with fewer usable rows than this, or that has lost `most` of them."""
        files = ", ".join(source.name for source in self.sources)
        lost = sum(
            n.count for (_, cause), n in self.losses.items() if cause not in (HEADER, TOTALS)
        )
        why = "".join(f"\n  {line}" for line in self.explained()[:2])
        if lost > self.used and (most or not self.used):
            raise LinregError(
                f"{lost:,} of {lost + self.used:,} rows in {files} cannot be used: "
                f"mend them, or train without their column{why}"
            )
        if self.used < rows:
            found = "only one usable row" if self.used else "no rows"
            raise LinregError(f"{files} has {found}: at least {rows} needed{why}")
