"""The manual's transcripts are run, and its Python too."""

import re
import shutil

import pytest
from helpers import ROOT, betas, numbers_in

import linreg

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def without_last_epoch(text):
    """Descent stops where only rounding is left, and that epoch differs between processors."""
    return re.sub(r"(descent converged:) [\d,]+", r"\1", text)


def words_in(text):
    return re.sub(r"[-+]?\d[\d,]*\.?\d*", "#", text).split()


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_transcripts(page, shell):
    shutil.copytree(ROOT / "data", "data")
    best = False
    for step in re.split(r"^\$ python ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        best = "--best" in line if line.startswith("train") else best
        printed = shell(line.replace(".py", "", 1))
        if shown.strip().endswith("..."):  # only the start is shown
            shown = shown.strip().removesuffix("...")
            printed = "".join(printed.splitlines(keepends=True)[: shown.count("\n")])
        printed, shown = without_last_epoch(printed), without_last_epoch(shown)
        assert words_in(printed) == words_in(shown)
        # --best's last digits follow the machine's rounding.
        assert numbers_in(printed) == pytest.approx(numbers_in(shown), rel=0.01 if best else 1e-9)


def test_the_python_example(capsys):
    shutil.copytree(ROOT / "data", "data")
    exec(blocks(ROOT / "docs/options.md", "python")[0])
    estimate, lower, upper = numbers_in(capsys.readouterr().out)[:3]
    assert lower < estimate < upper


def test_the_recipe_for_scikit_learn(capsys):
    from sklearn.linear_model import LinearRegression

    shutil.copytree(ROOT / "data", "data")
    names = {}
    exec(blocks(ROOT / "docs/options.md", "python")[1], names)
    cars, score = names["cars"], names["cross_val_score"]
    want = score(LinearRegression(), cars[["km"]], cars.price, scoring="neg_mean_absolute_error")
    assert numbers_in(capsys.readouterr().out) == pytest.approx(list(want))
    assert score(names["Linreg"](best=True), cars[["km"]], cars.price).min() > 0


@pytest.mark.parametrize("script", ["train", "estimate", "evaluate"])
def test_every_option_is_in_the_manual(script):
    manual = (ROOT / "docs/options.md").read_text("utf-8")
    flags = set(re.findall(r"--[a-z-]+", __import__(script).options().format_help())) - {"--help"}
    assert {flag for flag in flags if flag not in manual} == set()


def test_the_five_modules_alone_give_the_thetas_of_train(capsys):
    shutil.copytree(ROOT / "data", "data")
    [script] = blocks(ROOT / "docs/watching-descent.md", "python")
    modules = set(re.findall(r"^(?:from|import) (\S+)", script, re.MULTILINE))
    five = ("extract", "normalise", "gradient_descent", "denormalise", "metrics")
    assert modules == {f"linreg.{name}" for name in five}
    exec(script)
    printed = numbers_in(capsys.readouterr().out)
    training = linreg.train("data.csv", learning_rate=0.1, epochs=1000)
    assert printed == pytest.approx([*betas(training.model), training.r2], rel=1e-12)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
