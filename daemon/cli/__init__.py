"""The `gradebox` command. Each module of this package is the command of its name, as its function `command`.

A command imports what it needs when it runs, so that `--help` is quick.
"""

import importlib
import os
import pkgutil
from typing import Any

import click

from daemon import logs
from pipeline.errors import GradeboxError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GradeboxError as error:
            click.echo(f"gradebox: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=Commands)
@click.version_option(package_name="gradebox")
def main() -> None:
    """Grades scanned paper exams."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or NumPy starts a thread a core, for nothing
    logs.set_up()
