"""The product of two terms: a theta for each pair of their thetas."""

from typing import NamedTuple

from linreg.model.terms import Pair, Rows, Term, check_count


class Product(NamedTuple):
    left: Term
    right: Term

    @property
    def label(self) -> str:
        return f"{self.left.label}*{self.right.label}"

    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.left.columns() + self.right.columns()))

    def names(self) -> list[str]:
        left, right = self.left.names(), self.right.names()
        check_count(len(left) * len(right))
        return [f"{a}*{b}" for a in left for b in right]

    def pairs(self, rows: Rows) -> list[Pair]:
        m, n = len(self.left.names()), len(self.right.names())
        right = rows.pairs(self.right)
        return [
            (rows.math.where((i == m) | (j == n), m * n, i * n + j), x * y)
            for i, x in rows.pairs(self.left)
            for j, y in right
        ]
