"""Sign-in for a Flask app: `install(app, config)`, then `serving.start(app, config)`.

Every view then needs a signed-in account unless it is marked `@public`; `@admin_only` asks for more. Every POST needs
the token `csrf_token()`, as the form field `csrf` or the header X-CSRF-Token. Templates get `account` and `csrf_token`,
and can link to `access.sign_in` and post to `access.sign_out`.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from flask import Blueprint, Flask, abort, current_app, g, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from werkzeug import Response

from daemon import codes
from daemon.access import channel
from daemon.access.accounts import Account, Accounts, Role, plain_name
from daemon.access.guesses import WINDOW_SECONDS, Guesses
from daemon.config import Address, Connection
from pipeline.errors import ConfigError

__all__ = ["Account", "Accounts", "Role", "account", "admin_only", "csrf_token", "install", "public", "require_admin"]

View = TypeVar("View", bound=Callable[..., Any])

# A working day, so that nobody is signed out between two stacks.
SESSION_SECONDS = 12 * 3600
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
TOO_MANY = f"Too many wrong tries. Wait {WINDOW_SECONDS // 60} minutes."
NO_NAME = "(the admin code)"
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

_public: set[Callable[..., Any]] = set()
_admin_only: set[Callable[..., Any]] = set()


def public(view: View) -> View:
    _public.add(view)
    return view


def admin_only(view: View) -> View:
    _admin_only.add(view)
    return view


def account() -> Account | None:
    """Who is signed in."""
    signed_in: Account | None = g.get("account")
    return signed_in


def require_admin() -> None:
    if not ((signed_in := account()) and signed_in.is_admin):
        abort(403, "Only an admin may do this.")


def csrf_token() -> str:
    return str(session.setdefault("csrf", secrets.token_urlsafe()))


def install(app: Flask, config: Connection, own_csrf: Collection[str] = ()) -> None:
    """`own_csrf` names the blueprints that turn away other sites' requests by themselves."""
    gate = _Gate(config, own_csrf)
    app.secret_key = secrets.token_bytes()  # a restart signs everyone out
    app.session_interface = _Cookies()
    # Cookies know no ports, and a box and an office may share a host.
    name = "gradebox-" + hashlib.sha256(bytes(config.data.absolute())).hexdigest()[:8]
    app.config.update(SESSION_COOKIE_NAME=name, SESSION_COOKIE_SAMESITE="Lax")
    pages = Blueprint(
        "access", __name__, static_folder="static", static_url_path="/access", template_folder="templates"
    )
    pages.add_url_rule("/sign-in", "sign_in", gate.sign_in, methods=["GET", "POST"])
    pages.add_url_rule("/first-admin", "first_admin", gate.first_admin, methods=["GET", "POST"])
    pages.add_url_rule("/sign-out", "sign_out", gate.sign_out, methods=["POST"])
    app.register_blueprint(pages)
    app.before_request(gate.check)
    app.after_request(_confine)
    app.context_processor(lambda: {"account": account()})
    app.add_template_global(csrf_token)


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return channel.is_encrypted()

    def should_set_cookie(self, app: Flask, session: Any) -> bool:
        return channel.is_private() and super().should_set_cookie(app, session)


@dataclass(frozen=True)
class _Visit:
    account: Account
    ends: float


class _Gate:
    def __init__(self, config: Connection, own_csrf: Collection[str]) -> None:
        self._accounts, self._own_csrf = Accounts(config.data), own_csrf
        self._code = config.admin_code.get_secret_value() if config.admin_code else None
        self._guesses = Guesses()
        self._visits: dict[str, _Visit] = {}

    def check(self) -> Response | None:
        if request.endpoint is None or request.endpoint.rpartition(".")[2] == "static":
            return None
        g.account = self._visitor()
        view = current_app.view_functions[request.endpoint]
        if g.account is None and view not in _public and view not in (self.sign_in, self.first_admin):
            if request.method != "GET":
                abort(401, "You are signed out, so this was not done. Sign in again.")
            return redirect(url_for("access.sign_in", next=request.full_path.removesuffix("?")))
        if view in _admin_only:
            require_admin()
        if request.method not in ("GET", "HEAD", "OPTIONS") and request.blueprint not in self._own_csrf:
            sent = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
            if not hmac.compare_digest(sent.encode(), csrf_token().encode()):
                abort(403, "The page was out of date, so this was not done. Load it again.")
        return None

    def _visitor(self) -> Account | None:
        """A new password, a new role or the account's removal ends its visits."""
        visit = self._visits.get(session.get("visit", ""))
        if visit is None or time.monotonic() > visit.ends or not channel.is_private():
            return None
        return visit.account if self._accounts.all().get(visit.account.name) == visit.account else None

    def sign_in(self) -> ResponseReturnValue:
        if not channel.is_private():
            return _in_the_clear()
        if request.method == "GET":
            has_code, no_accounts = bool(self._unspent_code()), not self._accounts.all()
            if has_code and no_accounts:
                return redirect(url_for("access.first_admin"))
            return render_template("sign-in.html", no_accounts=no_accounts, has_code=has_code)
        name, address = plain_name(request.form.get("name", ""))[:100], request.remote_addr or ""
        if not self._guesses.allow(name, address):
            return render_template("sign-in.html", name=name, refusal=TOO_MANY), 429
        if (found := self._accounts.check(name, request.form.get("password", ""))) is None:
            return render_template("sign-in.html", name=name, refusal="The name or the password is wrong."), 401
        self._guesses.forgive(name, address)
        return self._let_in(found)

    def first_admin(self) -> ResponseReturnValue:
        if not channel.is_private():
            return _in_the_clear()
        if (code := self._unspent_code()) is None:
            return redirect(url_for("access.sign_in"))
        form, address = request.form, request.remote_addr or ""
        page = partial(render_template, "first-admin.html", name=form.get("name"), code=form.get("code"))
        if request.method == "GET":
            return page()
        if not self._guesses.allow(NO_NAME, address):
            return page(refusal=TOO_MANY), 429
        if not codes.matches(form.get("code", ""), code):
            return page(refusal="That is not the admin code."), 401
        self._guesses.forgive(NO_NAME, address)
        if form.get("password") != form.get("again"):
            return page(refusal="The two passwords differ."), 422
        try:
            return self._let_in(self._accounts.redeem(code, form.get("name", ""), form.get("password", "")))
        except ConfigError as error:
            return page(refusal=f"{str(error).capitalize()}."), 422

    def _unspent_code(self) -> str | None:
        return self._code if self._code and self._accounts.is_unspent(self._code) else None

    def _let_in(self, found: Account) -> Response:
        session.clear()
        session["visit"] = secrets.token_urlsafe()
        self._visits[session["visit"]] = _Visit(found, time.monotonic() + SESSION_SECONDS)
        wanted = request.args.get("next", "")
        return redirect(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303)

    def sign_out(self) -> Response:
        self._visits.pop(session.get("visit", ""), None)
        session.clear()
        return redirect("/", 303)


def _in_the_clear() -> ResponseReturnValue:
    port = current_app.config.get("HTTPS_PORT")
    secure = port and f"https://{Address(channel.host(), port)}{url_for('access.sign_in')}"
    return render_template("sign-in.html", in_the_clear=True, secure=secure), 403


def _confine(response: Response) -> Response:
    for header, value in HEADERS.items():
        response.headers.setdefault(header, value)
    return response
