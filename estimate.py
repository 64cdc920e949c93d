"""Estimate with a trained model: at a prompt, from arguments, or for every row of a file."""

import argparse
import os
from contextlib import nullcontext

from linreg import cli
from linreg.errors import LinregError
from linreg.model import Model, check_level, estimate, named_values
from linreg.report import estimates as report
from linreg.thetas_file import load


def options() -> cli.Parser:
    parser = cli.Parser(
        "Estimate with a trained model. With no values and no file, it asks for each feature.",
        "[VALUE ... | -f PATH ... [-o PATH]] [-p [PATH]] [more options]",
        ["", "100000", "km=100000 fuel=diesel --level 0.8", "-f new.csv -o estimates.csv"],
    )
    add = parser.add_argument_group("everyday").add_argument
    add("values", nargs="*", metavar="VALUE", help="NAME=VALUE, or the values in the model's order")
    add("-f", "--file", nargs="+", metavar="PATH", help="estimate every row of this table")
    add("-o", "--output", metavar="PATH", help="write those rows here, as CSV, not to the screen")
    add("--level", type=float, default=0.95, help="how often the range should hold (default: 0.95)")
    add("-p", "--plot", **cli.plot_option("the estimate on the line"))
    parser.add_shared(cluster=False)
    return parser


def command() -> None:
    args = options().parse_intermixed_args()
    check_level(args.level)
    if (args.values and args.file) or (args.output and not args.file):
        raise LinregError("give values, or -f with or without -o: see --help")
    if not (args.values or args.file or os.path.exists(args.model)):
        model, args.plot = report.untrained(args.model), None
    else:
        model = load(args.model)
    if args.file:
        return estimate_file(model, args)

    if args.plot is not None:
        from linreg.plot import canvas_for, on_the_line

        canvas = canvas_for(args.plot, "estimate.png", [args.model])
    for values in [named_values(model, args.values)] if args.values else report.prompt(model):
        result = estimate(model, values, args.level)
        report.one(model, result, args.level, args.json)
        if args.plot is not None:
            canvas.show(on_the_line.draw, model, result, args.level)
        if args.json:
            break


def estimate_file(model: Model, args: argparse.Namespace) -> None:
    from tempfile import TemporaryFile

    from linreg.estimates import write_estimates
    from linreg.extract.sources import locate
    from linreg.output import check_output, replacing
    from linreg.report.table import report_rows

    inputs = [args.model, *locate(args.file), *(file.path for file in model.files)]
    if args.output:
        check_output(args.output, inputs)
    if args.plot is not None:
        from linreg.plot import canvas_for, on_the_line

        canvas = canvas_for(args.plot, "estimate.png", [*inputs, args.output or args.model])
    with TemporaryFile() as held:  # rows for the screen wait here until all have been read
        with replacing(args.output) if args.output else nullcontext(held) as out:
            written = write_estimates(
                model,
                args.file,
                out,
                level=args.level,
                as_json=args.json and not args.output,
                saved=bool(args.output),
                jobs=args.jobs,
                sample=args.plot is not None,
                **cli.reading_options(args),
            )
        report_rows(model, written, args.output, held, args.json)
    if written.sample is not None:
        canvas.show(on_the_line.draw_rows, model, written.sample, args.level)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
