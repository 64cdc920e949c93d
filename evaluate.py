"""Score a trained model, or compare several."""

import os

from linreg import cli
from linreg.errors import MAX_MODELS, LinregError


def options() -> cli.Parser:
    """Return the parser of this script's options."""
    parser = cli.Parser(
        "Score trained models on their training file, with cross-validation, or on another table.",
        "[-m PATH ...] [-f PATH ...] [--cv K] [-p [PATH]] [more]",
        ["", "-f new.csv -p errors.png", "--cv 5 --json", "-m a.json b.json --thetas both.xlsx"],
    )
    add = parser.add_argument_group("everyday").add_argument
    add("-m", "--model", nargs="+", action="extend", metavar="PATH",
        help=f"a thetas file, or up to {MAX_MODELS} to compare (default: thetas.json)")  # fmt: skip
    add("-f", "--file", nargs="+", metavar="PATH", help="default: the training file")
    add("-o", "--output", metavar="PATH", help="each row, with its held-out estimate and miss")
    add(
        "--thetas", metavar="PATH", help="the models' thetas, side by side: .csv, .xlsx or .parquet"
    )
    add("--cv", type=int, metavar="K", help="folds; 0 for none (default: 10, up to a million rows)")
    add("--seed", type=int, default=0, metavar="N", help="for the folds (default: 0)")
    add("-p", "--plot", **cli.plot_option("the residuals, or the comparison"))
    parser.add_shared(several_models=True)
    return parser


def names_for(paths: list[str]) -> list[str]:
    """Return what to call each model: its file's name without .json, or more if that is shared."""
    if len(paths) > MAX_MODELS:
        raise LinregError(f"at most {MAX_MODELS} models can be compared, not {len(paths)}")
    real_paths = list(map(os.path.realpath, paths))
    for path, real_path in zip(paths, real_paths, strict=True):
        if real_paths.count(real_path) > 1:
            raise LinregError(f"{path} is given twice: train each model with an -m of its own")
    stems = [os.path.splitext(path)[0] for path in paths]
    choices = [list(map(os.path.basename, stems)), stems, paths]
    return next(names for names in choices if len(set(names)) == len(paths))


def command() -> None:
    """Score or compare the models that the options name, and print the report."""
    args = options().parse_args()
    paths = args.model or ["thetas.json"]

    from linreg.model.thetas_file import load

    models = dict(zip(names_for(paths), map(load, paths), strict=True))

    from linreg.cli.report import comparison, evaluation
    from linreg.evaluating.evaluation import evaluate
    from linreg.evaluating.training_files import training_paths
    from linreg.extract import locate
    from linreg.output.files import check_output
    from linreg.output.tables import check_destination

    cli.show_progress()
    taken = [*paths, *locate(args.file or [])]
    taken += [path for model in models.values() for path in training_paths(model)]
    if args.output:
        check_output(args.output, paths)
        taken.append(args.output)
    if args.thetas is not None:
        check_destination(args.thetas, taken)
        taken.append(args.thetas)
    if args.plot is not None:
        from linreg.cli import plot

        canvas = plot.canvas_for(args.plot, "evaluate.png", taken)
    result = evaluate(
        list(models.values()),
        args.file,
        cv=args.cv,
        seed=args.seed,
        jobs=args.jobs,
        scheduler=args.scheduler,
        output=args.output,
        plot=args.plot is not None,
        **cli.reading_options(args),
    )
    if args.thetas:
        from linreg.evaluating.side_by_side import write_side_by_side

        write_side_by_side(models, args.thetas)
    if len(models) > 1:
        comparison.report(models, paths, result, args.thetas, args.json)
        if args.plot is not None:
            from linreg.cli.plot.comparison import draw

            canvas.show(draw, models, result)
        return
    [model] = models.values()
    [scored] = result.models
    evaluation.report(model, scored, args.output, args.json, args.thetas)
    if scored.sample is not None:
        from linreg.cli.plot import residuals

        canvas.show(residuals.draw, model, scored.sample)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
