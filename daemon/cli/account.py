import sys
from pathlib import Path

import click

from daemon.cli._shared import data_option
from daemon.disk import as_owner


@click.group()
def command() -> None:
    """Manage who may sign in to the pages. Changes hold at once."""


@command.command("set")
@data_option
@click.argument("name")
@click.option("--role", type=click.Choice(["operator", "admin"]), help="[default: admin for the first, then operator]")
def set_account(data: Path, name: str, role: str | None) -> None:
    """Add an account, or give one a new password. The password is asked for, or read from standard input."""
    from daemon.access import Accounts, Role

    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    with as_owner(data):
        account = Accounts(data).put(name, password, Role(role) if role else None)
    click.echo(f"{account.name} can sign in as an {account.role}.")


@command.command("remove")
@data_option
@click.argument("name")
def remove_account(data: Path, name: str) -> None:
    """Remove an account. What it did stays on record."""
    from daemon.access import Accounts

    with as_owner(data):
        Accounts(data).remove(name)


@command.command("list")
@data_option
def list_accounts(data: Path) -> None:
    """List the accounts."""
    from daemon.access import Accounts

    for account in Accounts(data).all().values():
        click.echo(f"{account.name}\t{account.role}")
