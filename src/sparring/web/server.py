"""Listening: the socket, the names that the server answers to, and its thread."""

import asyncio
import errno
import re
import socket
import threading
import time
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import psutil
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from sparring.play.matches.journal import folder_for, journals_in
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
        # An answer's head and body are written apart, and the second would wait 40 ms.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
        # Each port has its own tables, so no two servers share any.
        kept = folder_for(*setup.identity, host := host or LOOPBACK)
        self._socket = _listening(host, [port] if port is not None else _ports_to_try(kept))
        bound, port, *_ = self._socket.getsockname()
        self._lobby = Lobby(setup, kept / str(port))
        self.goes_on = self._lobby.goes_on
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
        if server.goes_on:
            lines.append("The games that were kept go on, and their earlier links still work.")
        if server.is_local:
            lines.append("Only this computer can connect. With --host 0.0.0.0, your network can.")
        print(*lines, "Ctrl-C ends the server, and loses no game.", sep="\n", flush=True)
        server.wait()


def _ports_to_try(kept: Path) -> list[int]:
    """Return any that this command has tables at, the usual one, and then any that is free."""
    earlier = [int(x.name) for x in kept.glob("*") if x.name.isdigit() and journals_in(x)]
    return [*sorted(earlier, key=lambda port: port != USUAL_PORT), USUAL_PORT, 0]


def _listening(host: str, ports: list[int]) -> socket.socket:
    """Take the first that is free."""
    port, *others = ports
    if not 0 <= port < 2**16:
        raise SparringError(f"--port {port}: a port is a number from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if others and error.errno == errno.EADDRINUSE:
            return _listening(host, others)
        raise SparringError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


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
