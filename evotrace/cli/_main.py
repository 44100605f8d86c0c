"""The group of commands, and what they all share: one-line errors and progress."""

import contextlib
import errno
import importlib
from collections.abc import Iterator
from typing import Any

import click

from evotrace import __version__
from evotrace._text import visible
from evotrace.cli._process import spell_out_signs
from evotrace.errors import EvotraceError

_COMMANDS = ("demo", "run", "import", "watch", "info", "analyze", "compare", "export")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # A mistyped name loads them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            module = importlib.import_module(f"evotrace.cli._{name}")
            self.add_command(getattr(module, "command" if name == "import" else name), name)
        return super().get_command(ctx, cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_in_one_line() if args else contextlib.nullcontext():  # none asks for help
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_in_one_line():
            return super().invoke(ctx)


@contextlib.contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
        raise click.UsageError(_one_line(error.format_message()) + hint) from error
    except MemoryError:
        raise click.ClickException("There is not enough memory for this run.") from None
    except (EvotraceError, OSError) as error:
        if getattr(error, "errno", None) == errno.EPIPE:
            raise  # click ends quietly
        raise click.ClickException(_one_line(str(error))) from error


def _one_line(message: str) -> str:
    return visible(" ".join(message.splitlines()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="evotrace")
@click.pass_context
def main(context: click.Context) -> None:
    """A flight recorder for evolutionary algorithms. Start with: evotrace demo"""
    if context.invoked_subcommand != "run":  # there, the streams are the script's
        spell_out_signs()
    if context.invoked_subcommand in ("demo", "import", "analyze", "compare", "export"):
        from evotrace.cli._waiting import showing_progress

        context.with_resource(showing_progress())
