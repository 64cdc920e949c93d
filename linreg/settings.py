"""What training can be asked to do. The fields are train.py's options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from linreg.errors import MAX_DEGREE, LinregError
from linreg.model import Reading
from linreg.thetas_file import SOLVERS


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    degree: int = 1
    intercept: bool = True
    log_target: bool = False
    ridge: float | Literal["auto"] = 0.0
    solver: str = "auto"
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    lesson: bool = False  # keep what a plot of the learning needs
    reading: Reading = Reading()  # noqa: RUF009 (a tuple cannot change)

    def __post_init__(self) -> None:
        rate, ridge = self.learning_rate, self.ridge
        for option, sound, wanted in (
            ("learning-rate", rate is None or 0 < rate < math.inf, "a number above 0"),
            ("epochs", self.epochs is None or 1 <= self.epochs <= 10**12, "from 1 to 10^12"),
            ("batch-size", self.batch_size is None or self.batch_size >= 1, "at least 1"),
            ("ridge", ridge == "auto" or 0 <= ridge < 1e100, "auto, or a number from 0 up"),
            ("degree", 1 <= self.degree <= MAX_DEGREE, f"from 1 to {MAX_DEGREE}"),
            ("seed", 0 <= self.seed < 2**64, "a whole number from 0 up"),
            ("solver", self.solver in ("auto", *SOLVERS), f"auto, {', '.join(SOLVERS)}"),
        ):
            if not sound:
                given = getattr(self, option.replace("-", "_"))
                raise LinregError(f"--{option} must be {wanted}, not {given}")

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Settings":
        """From keywords, which include those for reading. One name may stand for a list of it."""
        reading = Reading(**{key: options[key] for key in Reading._fields if key in options})
        lists = [field.name for field in fields(cls) if field.default == ()]
        rest: dict[str, Any] = {
            key: [value] if key in lists and isinstance(value, str) else value
            for key, value in options.items()
            if key not in Reading._fields
        }
        return cls(**rest, reading=reading)
