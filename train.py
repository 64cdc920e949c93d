"""Learn one column of a table from the others, and save the thetas."""

from linreg import cli
from linreg.errors import LinregError
from linreg.options import validate


def ridge(text: str) -> float | str:
    return text if text == "auto" else float(text)


def options() -> cli.Parser:
    """Return the parser of this script's options."""
    parser = cli.Parser(
        "Learn one column of a table from the others, and save the thetas.",
        "[-f PATH ...] [-l RATE] [-e N] [-p [PATH]] [more options]",
        [
            "-f data.csv -l 0.1 -e 1000 -p",
            "-f cars.csv --best",
            '-f cars.csv -x km "km^2" "fuel*year" --robust -o thetas.xlsx',
        ],
    )
    add = parser.add_argument_group("everyday").add_argument
    add("-f", "--file", nargs="+", default=["data.csv"], metavar="PATH",
        help="CSV, Excel or Parquet; - is standard input (default: data.csv)")  # fmt: skip
    add("-l", "--learning-rate", type=float, metavar="RATE", help="default: a stable one")
    add("-e", "--epochs", type=int, metavar="N", help="default: until converged")
    add("-o", "--output", metavar="PATH", help="the thetas as a table: .csv, .xlsx or .parquet")
    add("--best", action="store_true", help="choose the terms for the best estimates")
    add("-p", "--plot", **cli.plot_option("the learning"))

    add = parser.add_argument_group("columns").add_argument
    add("-t", "--target", metavar="NAME", help="what to learn (default: price, or the last column)")
    for flags, meaning in (
        (["-x", "--features"], "columns, or terms like a^2, log(a) and a*b (default: all usable)"),
        (["--exclude"], "do not learn from these"),
        (["--categorical"], "read these numbers as categories"),
        (["--baseline"], "COLUMN=LEVEL: the category that has no theta"),
    ):
        add(*flags, nargs="+", action="extend", default=[], metavar="NAME", help=meaning)

    add = parser.add_argument_group("the model").add_argument
    add("--log-target", action="store_true", help="fit ln(target): suits prices")
    add("--weights", metavar="NAME", help="weight each row by this column")
    add("--robust", action="store_true", help="standard errors that allow unequal noise (HC1)")
    add("--equal-noise", action="store_true", help="the textbook's range, whatever the residuals")
    add("--groups", metavar="NAME", help="rows that belong together, like one person's")
    add("--degree", type=int, default=1, metavar="N", help="powers 1..N of each numeric feature")
    add("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")
    add("--ridge", type=ridge, default=0.0, metavar="LAMBDA", help="shrink the thetas; or auto")
    add("--solver", default="auto", metavar="NAME", help="auto, batch, minibatch, sgd or normal")
    add("--batch-size", type=int, metavar="N", help="rows in a mini-batch (default: 32)")
    add("--seed", type=int, default=0, metavar="N", help="for shuffling and folds (default: 0)")
    add("--all-thetas", action="store_true", help="list every theta, however many")
    parser.add_shared()
    return parser


def command() -> None:
    """Train the model that the options ask for, save it, and print its report."""
    keywords = vars(options().parse_args())
    files = keywords.pop("file")
    model_path = keywords.pop("model")
    table_path = keywords.pop("output")
    plot_path = keywords.pop("plot")
    as_json = keywords.pop("json")
    all_thetas = keywords.pop("all_thetas")

    # Imported late, so that --help and Ctrl-C need not wait for pandas.
    from linreg.cli.report.training import report
    from linreg.extract import locate
    from linreg.output.files import check_model_path
    from linreg.plain.outcome import Diverged
    from linreg.training import save, train

    cli.show_progress()
    validate({"output": table_path})
    inputs = locate(files)
    taken = [*inputs, table_path] if table_path else inputs
    check_model_path(model_path, taken)
    if table_path:
        from linreg.output.tables import check_destination, write_thetas

        check_destination(table_path, inputs)
    canvas = None
    if plot_path is not None:
        from linreg.cli.plot import canvas_for, learning

        canvas = canvas_for(plot_path, "train.png", [model_path, *taken])

    try:
        training = train(files, plot=bool(canvas), **keywords)
    except Diverged as error:
        if canvas:
            canvas.show(learning.draw, error.training)
        raise
    save(training.model, model_path)  # first, so that a table that cannot be written costs nothing
    if table_path:
        try:
            write_thetas(training.coefficients, table_path)
        except LinregError as error:
            raise LinregError(f"{error.message}. The model is saved in {model_path}") from None
    report(training, model_path, table_path, as_json, all_thetas)
    if canvas and keywords["best"]:
        from linreg.best.cli import plot_effects

        canvas.show(plot_effects.draw, training)
    elif canvas:
        canvas.show(learning.draw, training)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
