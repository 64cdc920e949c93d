"""Linear models from tables as people really have them.

model = linreg.train("cars.csv").model
linreg.estimate(model, {"km": 100_000}).estimate
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linreg.errors import LinregError as LinregError
    from linreg.estimating.one import estimate as estimate
    from linreg.estimating.tables import estimate_table as estimate_table
    from linreg.evaluating.evaluation import evaluate as evaluate
    from linreg.model.thetas_file import load as load
    from linreg.training import save as save
    from linreg.training import train as train

_HOMES = {
    "train": "training",
    "estimate": "estimating.one",
    "estimate_table": "estimating.tables",
    "evaluate": "evaluating.evaluation",
    "save": "training",
    "load": "model.thetas_file",
    "LinregError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Return the package's public function or class of this name, or raise AttributeError.

    It is imported on first use, so that one estimate never waits for numpy.
    """
    if name not in _HOMES:
        raise AttributeError(f"linreg has no attribute {name}")
    return getattr(import_module(f"linreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
