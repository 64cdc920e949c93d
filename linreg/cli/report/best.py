"""The report of a --best training: what was chosen, what each column does, and how well."""

from linreg.best.explaining import Profile, profile, weights_of
from linreg.best.training import BestTraining
from linreg.cells.column import Column
from linreg.cli.report import WIDTH, aligned, amount, shortened, value_of, wrapped
from linreg.cli.report.reading import causes
from linreg.cli.report.thetas import change
from linreg.errors import listing
from linreg.model.terms.product import Product
from linreg.model.trained import Model

MOST_COLUMNS = 10
CLEAR = 0.2  # of the noise: a pair that adds less is not worth a word
FLAT = 0.15  # a bend under this share of a curve's rise is not worth a word


def lines(training: BestTraining) -> list[str]:
    model, account, gaps = training.model, training.account, training.account.explained(gaps=True)
    text = ["Kept, though a cell is missing:", *causes(gaps, most=2)] if gaps else []
    products = [term for term in model.terms if isinstance(term, Product)]
    sizes = {term.label: weights_of(model, term).sum() ** 0.5 for term in products}
    strong = [t for t in model.terms if sizes.get(t.label, 0) > CLEAR * training.chosen.spread]
    pairs = list(dict.fromkeys(" by ".join(term.columns()) for term in strong))
    text += [
        _scale(training),
        f"Its {len(model.thetas):,} terms are shrunk to the worth of {model.best.freedom:,.0f}."
        + f" Pairs that count: {listing(pairs, most=3)}." * bool(pairs),
    ]
    after = []
    if rows := training.suspect_rows:
        after.append(f"The furthest off, given little or no weight: {account.places(rows)}.")
    if trial := training.trial:
        miss = abs(trial.estimates - trial.held[model.target]).mean()
        after.append(f"On {len(trial.held):,} held-out rows, the average miss is {amount(miss)}.")
        if (both := trial.misses()).size:
            ours, plain = map(amount, both.mean(axis=1))
            some = f" on the {both.shape[1]:,} that it can answer, against {ours}"
            after[-1] += f" The plain model's is {plain}{some * (both.shape[1] < len(trial.held))}."
            after[-1] += " So drop --best." * bool(both[1].sum() < 0.8 * both[0].sum())
    return [wrapped(*text), "", _effects(training), "", *[wrapped(*after)] * bool(after)]


def _scale(training: BestTraining) -> str:
    target, errors = training.model.target, training.chosen.scale_errors

    def named(shift: float | None) -> str:
        logged = f"{target} + {shift:,.6g}" if shift else target
        return f"{target} itself" if shift is None else f"ln({logged})"

    line = f"Learning {named(shift := training.chosen.shift)}"
    if (rival := max(errors, key=errors.__getitem__)) != shift and errors[shift] < 0.99 * errors[
        rival
    ]:
        line += f", which misses {1 - errors[shift] / errors[rival]:.0%} less than {named(rival)}"
    return line + "."


def _effects(training: BestTraining) -> str:
    model = training.model
    shares = model.best.shares
    shown = [c for c in model.asking_order[:MOST_COLUMNS] if shares.get(c.name, 0) >= 0.005]
    room = WIDTH - 11 - max((len(shortened(column.name, 20)) for column in shown), default=0)
    rows = [["column", "share", f"effect on {model.target}"]]
    for column in shown:
        words = _in_words(model, column, profile(model, training.sample, column), room)
        words += "; seasons" * any(f"({column.name})=" in name for name in model.thetas)
        rows.append([shortened(column.name, 20), f"{shares[column.name]:.0%}", words])
    table = aligned(rows, left=(0, 2)) if shown else "  No column has a clear effect."
    if shown and (rest := [column.name for column in model.asking_order if column not in shown]):
        share = sum(shares.get(name, 0) for name in rest)
        table += "\n" + wrapped(f"  The other {share:.0%}: {listing(rest, most=5)}.")
    return table


def _in_words(model: Model, column: Column, found: Profile, room: int) -> str:
    places, changes = found.places, found.changes
    if column.is_text:
        ends = [(str(places[i]) or "blank", change(model, changes[i])) for i in (-1, 0)]
        most = (room - 20 - 6 * found.of_words) // 2
        both = ", ".join(f"{shortened(text, most)} {by}" for text, by in ends)
        return f"words {both}" if found.of_words else both
    low, high = (value_of(column, float(places[i]), 3) for i in (0, -1))
    rise = changes[-1] - changes[0]
    if changes.max() - changes.min() <= (1 + FLAT) * abs(rise):
        return f"{change(model, rise)} from {low} to {high}"
    top = value_of(column, float(places[changes.argmax()]), 3)
    bottom = value_of(column, float(places[changes.argmin()]), 3)
    return f"{change(model, changes.max() - changes.min())} at {top}, against {bottom}"
