"""The form, its results and their downloads."""

import io
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import flask
from flask.typing import ResponseReturnValue
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import HTTPException

from piscan.errors import PiscanError
from piscan.output.pages import PAGES
from piscan.pipeline.settings import Settings
from piscan.reads.kits import KITS
from piscan.reads.source import Source
from piscan.web.results import FILES, KEPT_MINUTES, KEPT_RESULTS, Result, Results

EXAMPLE = """\
>simulated_1
UAAGAAAAGAUGGUUCUGAUAGUGGGCAC
>simulated_2
UGCUUAUUAAUUAUUCUCUGCAGGCAAC
>simulated_3
UGGGGGCGGCUCGGGAGAGCGUUAUCGAUA
>let-7a
UGAGGUAGUAGGUUGUAUAGUU
>tRNA-Glu_half
UCCCUGGUGGUCUAGUGGUUAGGAUUCGGCGC
"""
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}
TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("piscan.web"), PackageLoader("piscan.output")])
)


def create_app(folder: Path, settings: Settings, models: Sequence[str], limit: int) -> flask.Flask:
    """`folder` holds the results. `limit` is on the bytes of an upload or of pasted text."""
    app, results = flask.Flask(__name__), Results(folder)
    # A request somewhat over the limit is still read, so that the form can come back filled in.
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = 2 * limit + 2**20
    too_large = f"This is larger than the limit of {_size(limit)}; `piscan run` has none."

    class Request(flask.Request):
        def _get_file_stream(self, *_args: Any, **_kwargs: Any) -> IO[bytes]:
            return tempfile.TemporaryFile(dir=folder)  # nameless, and gone with the request

    app.request_class = Request

    def page(form: Mapping[str, str], error: str = "", result: Result | None = None) -> str:
        return TEMPLATES.get_template("form.html").render(
            form=form,
            error=error,
            result=result,
            choices={"model": models, "kit": ["auto", *KITS]},
            limit={"bytes": limit, "text": _size(limit), "message": too_large},
            kept={"minutes": KEPT_MINUTES, "results": KEPT_RESULTS},
            example=EXAMPLE,
            files=FILES,
            url_for=flask.url_for,
        )

    @app.get("/")
    def start() -> str:
        return page({})

    @app.post("/")
    def submit() -> ResponseReturnValue:
        form, upload = flask.request.form, flask.request.files.get("file")
        pasted = form.get("sequences", "")
        if not upload and not pasted.strip():
            return page(form, "Paste some sequences or choose a file."), 400
        if (model := form.get("model", "default")) not in models:
            return page(form, "Choose one of the models in the list."), 400
        stream = upload.stream if upload else io.BytesIO(pasted.encode())
        if stream.seek(0, io.SEEK_END) > limit:
            return page(form, too_large), 413
        stream.seek(0)
        source = Source(upload.filename if upload and upload.filename else "pasted text", stream)
        try:
            chosen = replace(settings, model=model, kit=form.get("kit", "auto"))
            return page(form, result=results.make(source, chosen, per_read=not upload))
        except PiscanError as error:
            return page(form, str(error)), 400
        except OSError as error:
            return page(form, f"The server could not finish: {error.strerror}."), 500

    @app.get("/results/<token>/<name>")
    def download(token: str, name: str) -> ResponseReturnValue:
        is_report = name == FILES["report"]
        return flask.send_from_directory(folder, f"{token}/{name}", as_attachment=not is_report)

    @app.errorhandler(404)
    @app.errorhandler(413)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        gone = f"There is no such page. Results are deleted after {KEPT_MINUTES} minutes."
        return page({}, gone if error.code == 404 else too_large), error.code or 400

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    return app


def _size(size: int) -> str:
    return f"{size / 2**20:,.4g} MB" if size < 2**30 else f"{size / 2**30:,.4g} GB"
