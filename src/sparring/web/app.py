"""The server's routes, and its guards against other sites."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sparring.web.lobby import Lobby, Snapshot
from sparring.web.table import RefusedError, Table

LARGEST_BODY = 1024  # bytes

_PAGE = Path(__file__).with_name("page")
# Not guessed from the system's tables, which on Windows often call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_REQUESTS = {
    "move": Table.move,
    "step": Table.step,
    "hint": Table.hint,
    "undo": Table.undo,
    "review": Table.ask_for_review,
    "new": Table.new_game,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Referrer-Policy": "same-origin",  # a seat's link is its password
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def app_for(lobby: Lobby, hosts: Sequence[str]) -> Starlette:
    """`hosts` are the server's own names. A request for any other may come by DNS rebinding."""

    async def open_table(request: Request) -> Response:
        return JSONResponse({"link": await lobby.open_table()}, 201)

    async def look(request: Request) -> Response:
        host, person = await lobby.seat_of(request.path_params["link"])
        return _answer(await host.snapshot(person, request.query_params.get("seen", "")))

    async def act(request: Request) -> Response:
        host, person = await lobby.seat_of(request.path_params["link"])
        if not (change := _REQUESTS.get(request.path_params["verb"])):
            raise RefusedError(f"A seat may ask for: {', '.join(_REQUESTS)}.", 404)
        await host.carry_out(partial(change, host.table, person, await _object_in(request)))
        return _answer(await host.snapshot(person))

    routes = [
        *(Route(path, partial(_file, _PAGE / "index.html")) for path in ("/", "/seat/{link}")),
        *(
            Route(f"/page/{x.name}", partial(_file, x))
            for x in _PAGE.iterdir()
            if x.suffix in _TYPES
        ),
        Route("/api/tables", open_table, methods=["POST"]),
        Route("/api/seats/{link}", look),
        Route("/api/seats/{link}/{verb}", act, methods=["POST"]),
    ]
    guards = [Middleware(TrustedHostMiddleware, hosts, www_redirect=False), Middleware(_SameOrigin)]
    return Starlette(
        routes=routes,
        middleware=guards,
        exception_handlers={RefusedError: _refusal},
        max_body_size=LARGEST_BODY,
    )


class _SameOrigin:
    """Refuses what another site's page sends, and tells browsers to load nothing from elsewhere."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        is_own = set(headers.getlist("origin")) <= {f"http://{headers['host']}"}
        answer = self._app if is_own else JSONResponse({"error": "Other sites are refused."}, 403)
        await answer(scope, receive, send_with_headers)


async def _file(path: Path, request: Request) -> Response:
    return FileResponse(path, media_type=_TYPES[path.suffix])


async def _object_in(request: Request) -> dict:
    try:
        content = await request.json()
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise RefusedError("The request should be a JSON object.", 400)
    return content


def _answer(snapshot: Snapshot) -> Response:
    return Response(snapshot.body, 200, {"X-Version": snapshot.version}, "application/json")


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, RefusedError)
    return JSONResponse({"error": str(error)}, error.status)
