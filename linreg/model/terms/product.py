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
        left = self.left.names()
        right = self.right.names()
        check_count(len(left) * len(right))
        return [f"{a}*{b}" for a in left for b in right]

    def pairs(self, rows: Rows) -> list[Pair]:
        m = len(self.left.names())
        n = len(self.right.names())
        right = rows.pairs(self.right)
        pairs = []
        for i, x in rows.pairs(self.left):
            for j, y in right:
                no_theta = (i == m) | (j == n)  # the code one past the last means none
                code = rows.math.where(no_theta, m * n, i * n + j)
                pairs.append((code, x * y))
        return pairs
