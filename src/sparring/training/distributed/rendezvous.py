"""Finding the address at which every process reaches process 0, and each one's own.

On Debian and Ubuntu, a machine's name leads to 127.0.1.1 on that machine, and to its real address
on the others. So they all greet process 0 first, and it sees at which address they come in.
"""

import socket
import time
from contextlib import ExitStack, suppress
from ipaddress import ip_address

from sparring.runtime.errors import SparringError
from sparring.training.distributed.places import Place

_GREETING = b"sparring\n"
_SECONDS_TO_SPEAK = 5


def meet(place: Place, size: int) -> tuple[str, str]:
    """Return process 0's address and this one's. The others wait until process 0 listens."""
    deadline = time.monotonic() + place.wait
    if place.rank == 0:
        return (host := _receive_everybody(place, size, deadline)), host
    with _line_to(place.host_and_port[0], place, deadline) as line:
        host, told = line.getpeername()[0], ""
        line.settimeout(place.wait + _SECONDS_TO_SPEAK)
        with suppress(OSError, ValueError), line.makefile("rb") as reply:
            line.sendall(_GREETING)
            told = str(ip_address(reply.readline(64).decode().strip()))
    if not told:
        raise not_all_joined(place)
    host = told if ip_address(host).is_loopback else host
    with _line_to(host, place, time.monotonic() + place.wait) as line:
        return host, line.getsockname()[0]  # what reaches process 0, the others can reach


def not_all_joined(place: Place) -> SparringError:
    return SparringError(
        f"Not every process joined at {place.coordinator} within {place.wait} s. Each needs the "
        "same --processes and a --rank of its own. If some start later, raise --wait."
    )


def _receive_everybody(place: Place, size: int, deadline: float) -> str:
    name, port = place.host_and_port
    try:
        own = socket.gethostbyname(name)
        may_differ = ip_address(own).is_loopback and name.lower() not in (own, "localhost")
        server = socket.create_server(("" if may_differ else own, port), backlog=size + 128)
    except OSError as error:
        raise SparringError(
            f"Process 0 cannot listen at {place.coordinator}: {error.strerror}. The coordinator is "
            "an address of the machine that runs process 0, with a free port."
        ) from None
    guests: list[socket.socket] = []
    with ExitStack() as lines:
        with server:  # closed before the replies, as JAX listens at this port next
            while len(guests) < size - 1:
                if (seconds := deadline - time.monotonic()) <= 0:
                    raise not_all_joined(place)
                server.settimeout(seconds)
                with suppress(OSError):
                    line = lines.enter_context(server.accept()[0])
                    line.settimeout(_SECONDS_TO_SPEAK)
                    if line.recv(len(_GREETING), socket.MSG_WAITALL) == _GREETING:
                        guests.append(line)
        reached = (line.getsockname()[0] for line in guests)
        host = next((address for address in reached if address != own), own)
        for line in guests:
            with suppress(OSError):  # JAX finds that it has gone
                line.sendall(f"{host}\n".encode())
    return host


def _line_to(host: str, place: Place, deadline: float) -> socket.socket:
    while True:
        try:
            address = socket.gethostbyname(host), place.host_and_port[1]
            return socket.create_connection(address, _SECONDS_TO_SPEAK)
        except OSError as error:
            if time.monotonic() > deadline:
                raise SparringError(
                    f"Cannot reach process 0 at {place.coordinator} after {place.wait} s: "
                    f"{error.strerror or error}. If it starts later, raise --wait."
                ) from None
        time.sleep(0.1)
