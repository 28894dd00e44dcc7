"""Listening: the socket, the names that the server answers to, and its thread."""

import asyncio
import errno
import socket
import threading
from ipaddress import ip_address
from typing import Self

import psutil
import uvicorn

from sparring.base.errors import SparringError
from sparring.web.app import app_for
from sparring.web.lobby import Lobby
from sparring.web.setup import Setup

LOOPBACK, USUAL_PORT = "127.0.0.1", 8000
MOST_CONNECTIONS, LARGEST_HEAD = 512, 65_536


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
            http="h11",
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
    found = (each for own in psutil.net_if_addrs().values() for each in own)
    addresses = [x.address for x in found if x.family in (socket.AF_INET, socket.AF_INET6)]
    addresses.sort(key=lambda x: (":" in x, ip_address(x).is_loopback, ip_address(x).is_link_local))
    name = socket.gethostname()
    return [*addresses, name, f"{name}.local", "0.0.0.0"]
