"""What the box's pages and the office's have in common: sign-in, style sheets and macros, and health."""

from pathlib import Path

from flask import Flask

from daemon import access
from daemon.config import Connection
from daemon.health import Health
from daemon.sync.reporting import VERSION
from pipeline.limits import MAX_PACK_BYTES


def create_app(config: Connection, health: Health) -> Flask:
    app = Flask(__name__, root_path=str(Path(__file__).with_name("web")))
    app.config["MAX_CONTENT_LENGTH"] = MAX_PACK_BYTES
    app.jinja_env.globals["version"] = VERSION
    access.install(app, config, own_csrf=["editor"])

    @app.get("/healthz")
    @access.public
    def healthz() -> tuple[str, int]:
        return ("ok\n", 200) if health.at_work else ("not at work\n", 503)

    return app
