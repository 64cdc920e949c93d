"""The files that a model was trained on: where they are now, and whether they have changed."""

import os

from linreg.errors import LinregError, listing
from linreg.extract import Data, Source, fingerprint, locate
from linreg.model.trained import Model


def training_paths(model: Model) -> list[str]:
    """Return each training file's recorded path, or its name as typed if only that still exists."""
    paths = []
    for file in model.origin.files:
        has_moved = os.path.exists(file.name) and not os.path.exists(file.path)
        paths.append(file.name if has_moved else file.path)
    return paths


def changed_files(model: Model) -> list[str]:
    """Return the names of the training files whose contents have changed since training."""
    files = zip(model.origin.files, training_paths(model), strict=True)
    return [file.name for file, path in files if fingerprint(path) != file.fingerprint]


def training_table(models: list[Model]) -> list[str]:
    """Return the paths of the training files, which must be the same for all the models."""
    paths = training_paths(models[0])
    if not paths or not all(map(os.path.exists, paths)):
        gone = listing(paths, most=3) or "a pipe or a DataFrame"
        raise LinregError(f"the training table ({gone}) cannot be read again: give one with -f")
    sheets = {model.origin.reading.sheet for model in models}
    if len(sheets) > 1 or not all(is_training_table(model, paths) for model in models):
        raise LinregError(
            "the models were trained on different tables: give one to compare them on, with -f"
        )
    return paths


def is_training_table(model: Model, data: Data) -> bool:
    """Return whether the data is exactly the model's training files."""
    paths = set(map(os.path.realpath, locate(data)))
    return bool(paths) and paths == set(map(os.path.realpath, training_paths(model)))


def trained_on(models: list[Model], sources: list[Source]) -> list[bool]:
    """Return, for each model, whether any source is one of its training files, or a copy of one."""
    paths = {os.path.realpath(source.path) for source in sources if source.path}
    contents = set(map(fingerprint, paths))
    return [
        not paths.isdisjoint(map(os.path.realpath, training_paths(model)))
        or any(file.fingerprint in contents for file in model.origin.files)
        for model in models
    ]
