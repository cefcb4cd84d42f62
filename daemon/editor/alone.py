"""The editor on its own, for one person at this computer."""

from pathlib import Path

from flask import Flask
from waitress.server import TcpWSGIServer

from daemon.editor import Editor
from daemon.editor.draft import Draft
from pipeline.authoring.packing import Files, update_folder
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack

HOST = "127.0.0.1"


def create_app(folder: Path | None = None) -> Flask:
    """Opens the pack in `folder` if there is one, and saves there."""

    def save(files: Files) -> str:
        assert folder
        update_folder(folder, files)
        return str(folder)

    first = Draft.of(load_pack(folder)) if folder and (folder / "exam.json").exists() else None
    app = Flask(__name__, static_folder=None)
    # Otherwise a site could point its own name at this address, and be of the same origin.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    app.register_blueprint(Editor(save if folder else None, first).blueprint(), url_prefix="/")
    return app


def create_server(folder: Path | None, port: int) -> TcpWSGIServer:
    app = create_app(folder)
    try:
        # Enough threads that the pictures, which wait their turn, never hold up the progress report.
        return TcpWSGIServer(app, host=HOST, port=port, threads=8)
    except OSError as error:
        raise GradeboxError(f"cannot listen on port {port}: {error.strerror}") from error
