"""Score a trained model."""

from linreg import cli


def options() -> cli.Parser:
    parser = cli.Parser(
        "Score a trained model on its training file, with cross-validation, or on another table.",
        "[-f PATH ...] [--cv K] [-p [PATH]] [more options]",
        ["", "-f new.csv -p errors.png", "--cv 5 --json"],
    )
    add = parser.add_argument_group("everyday").add_argument
    add("-f", "--file", nargs="+", metavar="PATH", help="default: the training file")
    add("-o", "--output", metavar="PATH", help="each row, with its held-out estimate and miss")
    add("--cv", type=int, metavar="K", help="folds; 0 for none (default: 10, up to a million rows)")
    add("--seed", type=int, default=0, metavar="N", help="for the folds (default: 0)")
    add("-p", "--plot", **cli.plot_option("the residuals"))
    parser.add_shared()
    return parser


def command() -> None:
    args = options().parse_args()

    from linreg.model.thetas_file import load

    model = load(args.model)

    from linreg.cli.report.evaluation import report
    from linreg.evaluating.evaluation import evaluate, training_paths
    from linreg.extract import locate
    from linreg.output.files import check_output

    cli.show_progress()
    if args.output:
        check_output(args.output, [args.model])
    if args.plot is not None:
        from linreg.cli.plot import canvas_for, residuals

        inputs = [
            args.model,
            *training_paths(model),
            *locate(args.file or []),
            args.output or args.model,
        ]
        canvas = canvas_for(args.plot, "evaluate.png", inputs)
    evaluation = evaluate(
        model,
        args.file,
        cv=args.cv,
        seed=args.seed,
        jobs=args.jobs,
        scheduler=args.scheduler,
        output=args.output,
        plot=args.plot is not None,
        **cli.reading_options(args),
    )
    report(model, evaluation, args.output, args.json)
    if evaluation.sample is not None:
        canvas.show(residuals.draw, model, evaluation.sample)


def main() -> None:
    cli.run(command)


if __name__ == "__main__":
    main()
