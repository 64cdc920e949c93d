"""Learn one column of a table from the others, and save the thetas."""

from linreg import cli


def ridge(text: str) -> float | str:
    return text if text == "auto" else float(text)


def options() -> cli.Parser:
    parser = cli.Parser(
        "Learn one column of a table from the others, and save the thetas.",
        "[-f PATH ...] [-l RATE] [-e N] [-p [PATH]] [more options]",
        [
            "-f data.csv -l 0.1 -e 1000 -p",
            "-f cars.csv --log-target",
            "-f cars.csv -t km -x year fuel",
        ],
    )
    add = parser.add_argument_group("everyday").add_argument
    add("-f", "--file", nargs="+", default=["data.csv"], metavar="PATH",
        help="CSV, Excel or Parquet; - is standard input (default: data.csv)")  # fmt: skip
    add("-l", "--learning-rate", type=float, metavar="RATE", help="default: a stable one")
    add("-e", "--epochs", type=int, metavar="N", help="default: until converged")
    add("-p", "--plot", **cli.plot_option("the learning"))

    add = parser.add_argument_group("columns").add_argument
    add("-t", "--target", metavar="NAME", help="what to learn (default: price, or the last column)")
    for flags, meaning in (
        (["-x", "--features"], "learn from these (default: every usable column)"),
        (["--exclude"], "do not learn from these"),
        (["--categorical"], "read these numbers as categories"),
    ):
        add(*flags, nargs="+", action="extend", default=[], metavar="NAME", help=meaning)

    add = parser.add_argument_group("the model").add_argument
    add("--log-target", action="store_true", help="fit ln(target): suits prices")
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
    settings = vars(options().parse_args())
    files, path, plot = (settings.pop(name) for name in ("file", "model", "plot"))
    as_json, all_thetas = settings.pop("json"), settings.pop("all_thetas")

    # Imported late, so that --help and Ctrl-C need not wait for pandas.
    from linreg.extract.sources import locate
    from linreg.fit import Diverged, train
    from linreg.output import check_model_path
    from linreg.report.training import report
    from linreg.thetas_file import save

    check_model_path(path, locate(files))
    if plot is not None:
        from linreg.plot import canvas_for, learning

        canvas = canvas_for(plot, "train.png", [path, *locate(files)])
    try:
        training = train(files, lesson=plot is not None, **settings)
    except Diverged as error:
        if error.lesson:
            canvas.show(learning.draw, error.lesson)
        raise
    save(training.model, path)
    report(training, path, as_json, all_thetas)
    if training.lesson:
        canvas.show(learning.draw, training.lesson)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
