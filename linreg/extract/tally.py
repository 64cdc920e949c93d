"""What a column's cells were like, and so its kind, unit and decimal mark."""

from collections import Counter
from dataclasses import dataclass, field

from linreg.cells import tidy, unit_fits
from linreg.extract.forms import Form


@dataclass
class Tally:
    forms: Counter[Form] = field(default_factory=Counter)
    values: dict[str, Counter[str]] = field(default_factory=dict)  # spellings, by folded text
    doubt: tuple[int, str] | None = None  # the line and text of a cell with two readings

    def add(self, other: "Tally", lines_above: int = 0) -> None:
        self.forms.update(other.forms)
        for key, spellings in other.values.items():
            if key not in self.values:
                self.values[key] = Counter()
            for spelling, count in spellings.items():
                self.values[key][spelling] += count
        if other.doubt and not self.doubt:
            self.doubt = other.doubt[0] + lines_above, other.doubt[1]

    def count(self, *kinds: str) -> int:
        return sum(count for form, count in self.forms.items() if form.kind in kinds)

    def spelling(self, key: str) -> str:
        return tidy(self.values[key].most_common(1)[0][0])

    @property
    def numeric(self) -> bool:
        """Most filled cells are numbers, or there is nothing to tell by."""
        others = self.count("text", "date")
        return self.count("number") > others or not others

    @property
    def unit(self) -> str:
        """The most common one, which may be none. In a tie, a unit beats none."""
        units: Counter[str] = Counter()
        for form, count in self.forms.items():
            units[form.unit] += count * (form.kind == "number")
        return max(units, key=lambda unit: (units[unit], unit), default="")

    def readable(self, name: str) -> int:
        unit = self.unit
        numbers = ((form, n) for form, n in self.forms.items() if form.kind == "number")
        return sum(count for form, count in numbers if unit_fits(form.unit, unit, name))

    @property
    def mixes_scales(self) -> bool:
        """Whether 1.2m stands beside 800k or 95000, and so may be millions, not metres."""
        unit = self.unit
        if unit not in ("m", "mm", "l", "b", "mil", "cr"):
            return False
        large = {f.unit for f in self.forms if f.multiplied or f.says in ("whole", "?,")}
        return large == {""}

    def says(self, what: str) -> int:
        return sum(count for form, count in self.forms.items() if form.says == what)

    def mark(self, sep: str) -> str | None:
        """The decimal mark, or None where two readings fit and differ."""
        dots, commas = self.says("."), self.says(",")
        winner = "," if commas > dots else "."
        if not self.says("?.") + self.says("?,"):
            return winner
        if dots or commas:
            disputed = 10 * min(dots, commas) >= max(dots, commas)
            # One slip like "4,50" must not shrink a column of "45,000" a thousandfold.
            slip = sep == winner == "," and 2 * commas < self.says("?,")
            return None if disputed or slip else winner
        grouped_by_dots = self.says("?.") and self.says("small")
        return "." if sep == "," and not grouped_by_dots else None
