"""`piscan crf`: a group of commands, each a module here shaped like any other command's."""

import argparse

from piscan.cli.crf import features, fit, predict, propose, simulate

EXAMPLE = fit.EXAMPLE
COMMANDS = {
    "propose": (propose, "suggest genes to label, and draw their curves"),
    "fit": (fit, "fit a model to labelled genes"),
    "predict": (predict, "label every gene with a model"),
    "features": (features, "write the features of every gene"),
    "simulate": (simulate, "repeat the paper's numeric experiment"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, purpose) in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(execute_crf=module.execute)
        module.configure(command)


def execute(args: argparse.Namespace) -> None:
    args.execute_crf(args)
