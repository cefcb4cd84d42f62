"""Lets an admin manage accounts without a terminal."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from daemon import access
from daemon.access import Accounts, Role
from daemon.access.accounts import plain_name
from daemon.desk import RefusedError
from daemon.web import site

pages = Blueprint("accounts", __name__)


@pages.get("/accounts")
@access.admin_only
def index() -> str:
    return render_template("accounts.html", accounts=Accounts(site.box().folder.root).all().values())


@pages.post("/accounts")
@access.admin_only
def change() -> Response:
    accounts, name, own = Accounts(site.box().folder.root), plain_name(request.form["name"]), access.account()
    role = Role.ADMIN if request.form.get("role") == Role.ADMIN else Role.OPERATOR
    if own and own.name == name and role is not Role.ADMIN:
        raise RefusedError("Another admin must do that, so that the box is never without one.")
    if "remove" in request.form:
        accounts.remove(name)
        flash(f"Removed {name}.", "news")
    else:
        flash(f"{name} can sign in as an {accounts.put(name, request.form['password'], role).role}.", "news")
    return redirect(url_for("accounts.index"), 303)
