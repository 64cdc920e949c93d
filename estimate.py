"""Estimate with a trained model: at a prompt, from arguments, or for every row of a file."""

import argparse
import os
from contextlib import nullcontext

from linreg import cli
from linreg.cli import prompt
from linreg.cli.report import estimates, note, wrapped
from linreg.errors import LinregError
from linreg.estimating.one import answer
from linreg.model.thetas_file import load
from linreg.model.trained import Model
from linreg.options import validate


def options() -> cli.Parser:
    """Return the parser of this script's options."""
    parser = cli.Parser(
        "Estimate with a trained model. With no values and no file, it asks for each feature.",
        "[VALUE ...] [-f PATH ... | --ahead N] [-o PATH] [-p [PATH]] [more]",
        [
            "",
            "100000",
            "km=100000 fuel=diesel --level 0.8",
            "-f new.csv -o estimates.csv",
            "--ahead 12 shop=York -p",
        ],
    )
    add = parser.add_argument_group("everyday").add_argument
    add(
        "values",
        nargs="*",
        metavar="VALUE",
        help="NAME=VALUE, or values in order; leave out the unknown",
    )
    add("-f", "--file", nargs="+", metavar="PATH", help="estimate every row of this table")
    add("--ahead", type=int, metavar="N", help="estimate the next N dates of every series")
    add("-o", "--output", metavar="PATH", help="write those rows here: .csv, .xlsx or .parquet")
    add("--level", type=float, default=0.95, help="how often the range should hold (default: 0.95)")
    add("-p", "--plot", **cli.plot_option("the estimate on the line"))
    parser.add_shared(cluster=False)
    return parser


def command() -> None:
    """Load the model, and estimate typed values, a file, or the next dates, as the options ask."""
    args = options().parse_intermixed_args()
    validate({"level": args.level, "dates": args.dates, "ahead": args.ahead})
    if args.file and (args.values or args.ahead):
        raise LinregError("-f takes neither values nor --ahead: see --help")
    is_a_table = args.file or args.ahead
    if args.output and not is_a_table:
        raise LinregError("-o needs -f or --ahead: see --help")
    if args.values or is_a_table or os.path.exists(args.model):
        model = load(args.model)
    else:
        model = prompt.untrained(args.model)
        args.plot = None
    if is_a_table:
        estimate_file(model, args)
    else:
        estimate_typed(model, args)


def estimate_typed(model: Model, args: argparse.Namespace) -> None:
    """Print an estimate for the values in the arguments, or for each row typed at the prompt."""
    if args.dates:
        features = [c._replace(dates=args.dates) if c.is_date else c for c in model.features]
        model = model.with_schema(features=features)
    if args.plot is not None:
        from linreg.cli.plot import canvas_for, on_the_line

        canvas = canvas_for(args.plot, "estimate.png", [args.model])
    questions = [prompt.named_values(model, args.values)] if args.values else prompt.prompt(model)
    for values in questions:
        try:
            used, result = answer(model, values, args.level)
        except LinregError as error:
            if args.values or args.json:
                raise
            note(wrapped(error.message))  # at the prompt, ask again
            continue
        estimates.one(used, result, args.level, args.json)
        if args.plot is not None:
            canvas.show(on_the_line.draw, model, result, args.level)
        if args.json:
            break


def estimate_file(model: Model, args: argparse.Namespace) -> None:
    """Estimate every row of a file, or of the next dates, and write and report the result."""
    from tempfile import TemporaryFile

    from linreg.cli.report.rows import report_rows
    from linreg.estimating.ahead import rows_ahead
    from linreg.estimating.tables import write_estimates
    from linreg.extract import locate
    from linreg.output.files import replacing
    from linreg.output.tables import check_destination

    cli.show_progress()
    data = args.file or rows_ahead(model, args.ahead, prompt.named_values(model, args.values))
    inputs = [args.model, *locate(args.file or []), *(file.path for file in model.origin.files)]
    output = None if args.output == "-" else args.output
    if output:
        check_destination(output, inputs)
    if args.plot is not None:
        from linreg.cli.plot import canvas_for, on_the_line

        canvas = canvas_for(args.plot, "estimate.png", [*inputs, output or args.model])
    with TemporaryFile() as held:  # rows for the screen wait here until all have been read
        with replacing(output) if output else nullcontext(held) as out:
            done = write_estimates(
                model,
                data,
                out,
                as_json=args.json and not output,
                level=args.level,
                output=output,
                jobs=args.jobs,
                plot=args.plot is not None and not args.ahead,
                **cli.reading_options(args),
            )
        report_rows(done, output, held, args.json, bool(args.ahead))
    if args.ahead and args.plot is not None:
        from linreg.best.cli import plot_ahead

        canvas.show(plot_ahead.draw, model, data, args.level)
    elif done.sample is not None:
        canvas.show(on_the_line.draw_rows, done.predictor, done.sample)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
