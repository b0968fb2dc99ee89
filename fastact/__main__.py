"""The command line: `python -m fastact info`, `list` and `plot NAME... -o FILE`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import Activation, __version__, get, info
from ._functions.activations import DESCRIPTIONS
from .plot import plot


def _activation(text: str) -> Activation:
    """From NAME, or NAME:PARAMETER=NUMBER,PARAMETER=NUMBER."""
    name, _, settings = text.partition(":")
    params = {}
    for setting in settings.split(",") if settings else ():
        key, _, number = setting.partition("=")
        try:
            params[key.strip()] = float(number)
        except ValueError:
            raise ValueError(f"expected PARAMETER=NUMBER in {text!r}, not {setting!r}") from None
    return get(name, **params)


def _facts() -> dict[str, object]:
    return {k: ", ".join(v) if isinstance(v, tuple) else v for k, v in info().items()}


def _formulas() -> dict[str, str]:
    formulas = {}
    for name, entry in DESCRIPTIONS.items():
        defaults = ", ".join(f"{p.name}={p.default:g}" for p in entry.parameters)
        formulas[name] = f"{entry.formula}  [{defaults}]" if defaults else entry.formula
    return formulas


def _print_table(rows: Mapping[str, object]) -> None:
    """In one write, so that a pipe into `head` cannot break halfway."""
    width = max(map(len, rows))
    print("".join(f"{key:{width}}  {value}\n" for key, value in rows.items()), end="")


def _save_plot(names: Sequence[str], output: Path, xlim: tuple[float, float] | None) -> None:
    if not output.suffix:  # matplotlib would write to another name
        raise ValueError(f"{output} needs an extension, such as .png, .svg or .pdf")
    plot(*map(_activation, names), xlim=xlim).savefig(output, dpi=130)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m fastact", description="Neural-network activations for NumPy arrays."
    )
    parser.add_argument("--version", action="version", version=f"fastact {__version__}")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("info", help="show the version, instruction set and threads")
    commands.add_parser("list", help="list the elementwise activations, with formulas and defaults")
    plotter = commands.add_parser("plot", help="draw activations and their derivatives")
    plotter.add_argument(
        "names", nargs="+", metavar="NAME", help="such as gelu, or hard_tanh:min_val=0,max_val=2"
    )
    plotter.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .png, .svg or .pdf"
    )
    plotter.add_argument(
        "--xlim", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the inputs to draw"
    )
    args = parser.parse_args(arguments)

    if args.command is None:
        parser.print_help()
    elif args.command == "info":
        _print_table(_facts())
    elif args.command == "list":
        _print_table(_formulas())
    else:
        try:
            _save_plot(args.names, args.output, args.xlim)
        except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
            plotter.exit(2, f"{plotter.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
