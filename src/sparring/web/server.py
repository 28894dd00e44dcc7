"""Listening: the socket, the names that the server answers to, and its thread."""

import asyncio
import errno
import re
import socket
import threading
import time
from ipaddress import ip_address
from typing import Any, Self

import psutil
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from sparring.runtime.errors import SparringError
from sparring.web.app import app_for
from sparring.web.lobby import Lobby
from sparring.web.setup import Setup

LOOPBACK, USUAL_PORT = "127.0.0.1", 8000
MOST_CONNECTIONS, LARGEST_HEAD = 512, 65_536

_VIRTUAL = re.compile(
    r"docker|br-|bridge|veth|virbr|vm|vbox|virtual|u?tun|tap|wg|zt", re.IGNORECASE
)


class _Connection(H11Protocol):
    """Uvicorn counts connections only when a request comes, so silent ones could pile up."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._made_at = time.monotonic()
        if len(self.connections) >= MOST_CONNECTIONS:
            idle: list[Any] = [x for x in self.connections if _is_idle(x)]
            oldest = min(idle, key=lambda connection: connection._made_at)
            self.connections.discard(oldest)
            oldest.transport.abort()


def _is_idle(connection: Any) -> bool:
    return connection.cycle is None or connection.cycle.response_complete


class Server:
    """It serves from a thread, which leaves the signals to the command: Ctrl-C ends it at once."""

    def __init__(self, setup: Setup, host: str | None = None, port: int | None = None) -> None:
        self._lobby = Lobby(setup)
        self._socket = _listening(host := host or LOOPBACK, port)
        bound, port, *_ = self._socket.getsockname()
        names = _own_names() if ip_address(bound).is_unspecified else [host, bound]
        names = [f"[{name}]" if ":" in name else name for name in names]
        self.address, self.is_local = f"http://{names[0]}:{port}/", ip_address(bound).is_loopback
        self.links = [f"{self.address}seat/{link}" for link in self._lobby.links]
        config = uvicorn.Config(
            app_for(self._lobby, [*names, "localhost"]),
            http=_Connection,
            ws="none",
            lifespan="off",
            log_level="warning",  # and so no log of requests, which hold the seats' links
            proxy_headers=False,
            limit_concurrency=MOST_CONNECTIONS,
            h11_max_incomplete_event_size=LARGEST_HEAD,
        )
        self._uvicorn = uvicorn.Server(config)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def wait(self) -> None:
        self._thread.join()

    def __exit__(self, *_: object) -> None:
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._lobby.close(), self._loop).result()
        self._uvicorn.should_exit = True
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._uvicorn.serve([self._socket]))


def serve(setup: Setup, host: str | None, port: int | None) -> None:
    with Server(setup, host, port) as server:
        seats = (seat for seat, entrant in enumerate(setup.lineup, 1) if not entrant)
        lines = [f"Seat {seat}: {link}" for seat, link in zip(seats, server.links, strict=False)]
        lines = lines or [f"{'Play' if setup.people else 'Watch'} at {server.address}"]
        if server.links:
            lines.append("Give each person their own link, since it shows what that seat sees.")
        if server.is_local:
            lines.append("Only this computer can connect. With --host 0.0.0.0, your network can.")
        print(*lines, "Ctrl-C ends the server.", sep="\n", flush=True)
        server.wait()


def _listening(host: str, port: int | None) -> socket.socket:
    """With no `port`, take the usual one, or else any that is free."""
    if port is not None and not 0 <= port < 2**16:
        raise SparringError(f"--port {port}: a port is a number from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listening(host, 0)
        place = f"{host}, port {USUAL_PORT if port is None else port}"
        raise SparringError(f"Cannot listen on {place}: {error.strerror}.") from None


def _own_names() -> list[str]:
    """List this computer's addresses and names, with the likeliest to be reachable first."""
    stats, ranked = psutil.net_if_stats(), []
    for adapter, own in psutil.net_if_addrs().items():
        is_down, is_virtual = adapter in stats and not stats[adapter].isup, _VIRTUAL.match(adapter)
        for text in (x.address for x in own if x.family in (socket.AF_INET, socket.AF_INET6)):
            address = ip_address(text)
            flaws = address.version, address.is_loopback, is_down, address.is_link_local
            ranked.append((*flaws, bool(is_virtual), text))
    addresses = [text for *_, text in sorted(ranked, key=lambda entry: entry[:-1])]
    name = socket.gethostname()
    return [*addresses, name, f"{name}.local", "0.0.0.0"]
