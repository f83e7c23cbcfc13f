import argparse
import logging
import signal
import socket
from pathlib import Path
from tempfile import TemporaryDirectory

import waitress

from piscan.cli import scan_options
from piscan.errors import UsageError
from piscan.files import errors_naming
from piscan.resources import parse_size
from piscan.scoring.model import PRETRAINED, load_model
from piscan.web.app import create_app

EXAMPLE = "piscan serve --port 8000"

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="0 picks a free one (default: 8000)"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only)"
    )
    parser.add_argument(
        "--max-upload", default="200M", metavar="SIZE", help="the largest input (default: 200M)"
    )
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        default=[],
        metavar="FILE",
        help="a model of your own to offer too; may be repeated",
    )
    scan_options.add_resources(parser)


def execute(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 2**16:
        raise UsageError(f"the port must be from 0 to 65535, not {args.port}")
    settings, limit = scan_options.settings_from(args), parse_size(args.max_upload)
    for path in args.models:
        load_model(path)  # so that a bad one fails now, not on a visitor
    is_ipv6 = ":" in args.host
    with errors_naming(f"{args.host}, port {args.port}"):
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((args.host, args.port), family=family)
    with listener, TemporaryDirectory(prefix="piscan-", dir=settings.tmp_dir) as folder:
        app = create_app(Path(folder).absolute(), settings, [*PRETRAINED, *args.models], limit)
        server = waitress.create_server(
            app, sockets=[listener], max_request_body_size=app.config["MAX_CONTENT_LENGTH"]
        )
        host = f"[{args.host}]" if is_ipv6 else args.host
        log.info(f"serving on http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        for number in (signal.SIGTERM, signal.SIGHUP):
            if callable(signal.getsignal(number)):  # waitress lets only Ctrl-C's exception through
                signal.signal(number, signal.default_int_handler)
        server.run()
