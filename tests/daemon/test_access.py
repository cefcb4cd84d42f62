"""Who gets in, and how."""

import ssl
from http.client import HTTPSConnection
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner
from flask import Flask

from daemon import access
from daemon.access import Accounts, Role, guesses, serving
from daemon.cli import main
from daemon.config import Address, load_config
from tests.daemon.bench import PASSWORD, add_account, csrf_of

CODE = "abcd-efgh-jkmn-pqrs"


@pytest.fixture
def app(tmp_path):
    app = Flask(__name__)
    access.install(app, load_config(data=tmp_path, admin_code=CODE))
    app.add_url_rule("/secret", "secret", lambda: access.csrf_token(), methods=["GET", "POST"])
    add_account(tmp_path, "ana")
    return app


def sign_in(client, password=PASSWORD, name="ana", path="/sign-in", **request):
    token = csrf_of(client.get("/sign-in", **request).text)
    return client.post(path, data={"name": name, "password": password, "csrf": token}, **request)


def test_the_command_keeps_only_a_hash_and_refuses_a_short_password(tmp_path):
    def account(*arguments, password=""):
        return CliRunner().invoke(main, ["account", *arguments, "--data", str(tmp_path)], input=password)

    assert "at least 10 characters" in account("set", "ana", password="short\n").output
    assert account("set", "Ana", password=f"{PASSWORD}\r\n").exit_code == 0
    file = tmp_path / "accounts.json"
    assert (PASSWORD in file.read_text(), "scrypt" in file.read_text(), file.stat().st_mode & 0o77) == (False, True, 0)
    assert Accounts(tmp_path).check("ANA ", PASSWORD).role is Role.ADMIN
    assert (account("list").output, account("remove", "ana").exit_code, account("list").output) == (
        "ana\tadmin\n",
        0,
        "",
    )


def redeem(client, code, name="bo", again=PASSWORD):
    form = {"code": code, "name": name, "password": PASSWORD, "again": again}
    return client.post("/first-admin", data=form | {"csrf": csrf_of(client.get("/sign-in").text)}).status_code


def test_the_admin_code_outlasts_slips_and_then_works_once(app, tmp_path):
    client, latecomer = app.test_client(), app.test_client()
    slips = [
        redeem(client, ""),
        redeem(client, CODE[:-1]),
        redeem(client, CODE, again="x"),
        redeem(client, CODE, "a b"),
    ]
    assert (slips, client.get("/secret").status_code) == ([401, 401, 422, 422], 302)
    redeem(client, " ABCD efgh\u2013jkmn pqrs")
    redeem(latecomer, CODE, "eve")
    assert [each.get("/secret").status_code for each in (client, latecomer)] == [200, 302]
    assert {name: account.role for name, account in Accounts(tmp_path).all().items()} == {"ana": "admin", "bo": "admin"}


def test_the_admin_code_can_be_neither_guessed_nor_sent_in_the_clear(app):
    client = app.test_client()
    assert client.get("/first-admin", environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 403
    assert [redeem(client, code) for code in ["wrong"] * 5 + [CODE]] == [401] * 5 + [429]


def test_a_change_needs_the_token(app):
    sign_in(client := app.test_client())
    token = client.get("/secret").text
    assert [client.post("/secret", data={"csrf": sent}).status_code for sent in ("", "é", token)] == [403, 403, 200]


def test_guessing_is_stopped_even_for_the_right_password_but_not_for_a_colleague(app, tmp_path):
    add_account(tmp_path, "bo")
    client = app.test_client()
    assert [sign_in(client, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert (sign_in(client).status_code, sign_in(client, name="bo").status_code) == (429, 303)


def test_the_limit_spans_addresses_and_passes():
    now = [0]
    limit = guesses.Guesses(lambda: now[0])
    assert sum(limit.allow("ana", f"address {n}") for n in range(100)) == guesses.MOST_FOR_EITHER
    now[0] += guesses.WINDOW_SECONDS
    assert limit.allow("ana", "address 0")


@pytest.mark.parametrize("ending", ["sign out", "new password", "removal"])
def test_a_copied_cookie_ends_with_the_visit(app, tmp_path, ending):
    sign_in(client := app.test_client())
    token, copy = client.get("/secret").text, app.test_client()
    copy.set_cookie(name := app.config["SESSION_COOKIE_NAME"], client.get_cookie(name).value)
    assert copy.get("/secret").status_code == 200
    {
        "sign out": lambda: client.post("/sign-out", data={"csrf": token}),
        "new password": lambda: add_account(tmp_path, "ana"),
        "removal": lambda: Accounts(tmp_path).remove("ana"),
    }[ending]()
    assert copy.get("/secret").status_code == 302


@pytest.mark.parametrize(
    "request_from",
    [
        {"environ_base": {"REMOTE_ADDR": "192.0.2.7"}},
        {"environ_base": {"REMOTE_ADDR": "192.0.2.7"}, "headers": {"X-Forwarded-Proto": "https"}},
        {"headers": {"Host": "rebound.example"}},
        {"headers": {"X-Forwarded-For": "192.0.2.7"}},
    ],
)
def test_nothing_private_goes_over_a_network_in_the_clear(app, request_from):
    sign_in(client := app.test_client())
    form = client.get("/sign-in", **request_from)
    assert (form.status_code, 'type="password"' in form.text) == (403, False)
    assert client.get("/secret", **request_from).status_code == 302


@pytest.mark.parametrize(("wanted", "given"), [("/secret?a=1", "/secret?a=1"), ("//x.example", "/"), ("/\\x", "/")])
def test_signing_in_leads_only_to_this_site(app, wanted, given):
    assert sign_in(app.test_client(), path=f"/sign-in?{urlencode({'next': wanted})}").location == given


def test_https_uses_the_boxs_own_certificate_and_a_secure_cookie(app, tmp_path):
    pem = serving.certificate(load_config(data=tmp_path))
    port = serving.start_https(app, Address("127.0.0.1", 0), pem).port
    connection = HTTPSConnection("localhost", port, context=ssl.create_default_context(cafile=pem))
    connection.request("HEAD", "/access/sign-in.css")
    assert ((bodiless := connection.getresponse()).status, bodiless.read()) == (200, b"")
    connection.request("GET", "/sign-in")
    form = connection.getresponse()
    cookie = form.getheader("Set-Cookie")
    body = urlencode({"name": "ana", "password": PASSWORD, "csrf": csrf_of(form.read().decode())})
    headers = {"Cookie": cookie.partition(";")[0], "Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST", "/sign-in", body, headers)
    assert (connection.getresponse().status, "Secure" in cookie, "HttpOnly" in cookie) == (303, True, True)
    connection.close()
