"""The public functions say what they take, and their examples run."""

import doctest
import inspect
import shutil

import pytest
from helpers import ROOT, listings

import linreg
from linreg.model.formats import ThetasFile
from linreg.options import Options, Reading

FUNCTIONS = [getattr(linreg, name) for name in linreg.__all__ if name != "LinregError"]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_parameter_is_described_and_the_example_runs(function):
    shutil.copytree(ROOT / "data", "data")
    arguments = function.__doc__.partition("Args:")[2].partition("\n\n")[0]
    for name in inspect.signature(function).parameters:
        assert f"{name}:" in arguments or f"{name}," in arguments
    [example] = doctest.DocTestFinder().find(function)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 1) == (0, True)


def test_train_has_every_option_with_its_default():
    parameters = inspect.signature(linreg.train).parameters
    defaults = Options._field_defaults | Reading._field_defaults
    del defaults["reading"]
    assert {name: parameters[name].default for name in defaults} == defaults


@pytest.mark.parametrize("best", [False, True])
def test_a_models_fields_are_real_attributes(best):
    model = linreg.train(listings(), best=best).model
    assert set(ThetasFile._fields) <= set(dir(model))
    assert not hasattr(type(model), "__getattr__")
