"""The one way by which images and downloads reach the browser, and the guard before it.

Streamlit's own media URLs are served to anyone, so no page uses them for a patient's picture.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from cachetools import TTLCache
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from iqa_core.errors import USER_ERRORS
from iqa_core.grading.overlay import DEFAULT_OPACITY
from iqa_core.rubric import FIVE_SCALES
from iqa_core.workspace.collection import File
from iqa_core.workspace.jobs import log_failure
from iqa_core.workspace.views import Encoded
from pages.widgets.services import services

_OWN_NAMES = ("127.0.0.1", "localhost", "[::1]")
_PRIVATE = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_downloads: TTLCache[str, Callable[[], bytes]] = TTLCache(200, 12 * 3600)
_downloads_lock = threading.Lock()


def image_url(key: str) -> str:
    """Where an entry's views lie: add /thumbnail, /screen, /full, /heat or /overlay."""
    return f"/images/{key}"


def _view(request: Request, file: File) -> Encoded | None:
    views, frame, name = services().views, request.path_params["frame"], request.path_params["view"]
    if name in ("thumbnail", "screen", "full"):
        encoded: Encoded = getattr(views, name)(file, frame)
        return encoded
    scale, percent = request.query_params.get("scale"), request.query_params.get("opacity", "")
    if scale not in [known.name for known in FIVE_SCALES]:
        return None
    if name == "overlay":
        opacity = min(int(percent[:3]), 100) / 100 if percent.isdecimal() else DEFAULT_OPACITY
        return views.overlay(file, frame, scale, opacity)
    return views.heat(file, frame, scale) if name == "heat" else None


def _image(request: Request) -> Response:
    def make() -> Encoded | None:
        file = File.find(services().store, request.path_params["token"])
        return _view(request, file) if file else None

    return _respond(make)


def offer_download(token: str, make: Callable[[], bytes]) -> str:
    """The URL of a file that is made only when someone asks for it."""
    with _downloads_lock:
        _downloads[token] = make
    return f"/downloads/{token}"


def _download(request: Request) -> Response:
    with _downloads_lock:
        make = _downloads.get(request.path_params["token"])
    return _respond(lambda: (make(), "application/octet-stream") if make else None)


def _respond(make: Callable[[], Encoded | None]) -> Response:
    try:
        encoded = make()
    except USER_ERRORS as error:
        return PlainTextResponse(str(error), 410, _PRIVATE)
    except Exception as error:
        log_failure(error)
        return PlainTextResponse("The file could not be made.", 500, _PRIVATE)
    if encoded is None:
        return PlainTextResponse("This is no longer here. Reload the page.", 404, _PRIVATE)
    return Response(encoded[0], headers=_PRIVATE, media_type=encoded[1])


def _first_page(request: Request) -> Response:
    return RedirectResponse(f"/?{request.url.query}")


class OwnHostOnly:
    """Refuses other sites' pages, and host names that merely resolve to this machine.

    Left to itself, Streamlit would answer an unknown origin by asking an outside service for
    this machine's public address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._is_own(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Widegrade answers only on this machine.", 403)(
                scope, receive, send
            )

    @staticmethod
    def _is_own(headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        named_right = host in _OWN_NAMES or (name in _OWN_NAMES and port.isdecimal())
        return named_right and headers.get("origin") in (None, f"http://{host}")


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # Streamlit would log a page's error with its message, which may name a patient or a file.
    logging.getLogger("streamlit.error_util").addFilter(lambda _: False)
    threading.Thread(target=lambda: services().grader.load_explainer(), daemon=True).start()
    yield
    services().jobs.stop_all()


ROUTES = [
    Route("/images/{token}/{frame:int}/{view}", _image),
    Route("/downloads/{token}", _download),
    Route("/grade", _first_page),
]
MIDDLEWARE = [Middleware(OwnHostOnly)]
