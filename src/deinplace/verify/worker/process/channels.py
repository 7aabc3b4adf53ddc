"""Hands one end of a `multiprocessing` pipe to another process, whose Python may be of another version.

The handshake of `multiprocessing.reduction.send_handle` differs between versions. The command imports this too.
"""

from __future__ import annotations

import socket
import sys

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Channel

    def hand_over(control: Channel, end: Channel) -> None:
        control.send(end)

    def take_over(control: Channel) -> Channel:
        end: Channel = control.recv()
        return end

else:
    from multiprocessing.connection import Connection as Channel

    def hand_over(control: Channel, end: Channel) -> None:
        with _as_socket(control) as carrier:
            socket.send_fds(carrier, [b"."], [end.fileno()])

    def take_over(control: Channel) -> Channel:
        with _as_socket(control) as carrier:
            _, descriptors, _, _ = socket.recv_fds(carrier, 1, 1)
        if not descriptors:
            raise EOFError
        return Channel(descriptors[0])

    def _as_socket(control: Channel) -> socket.socket:
        carrier = socket.socket(fileno=socket.dup(control.fileno()))
        carrier.setblocking(True)  # whatever default a library has set
        return carrier


__all__ = ["Channel", "hand_over", "take_over"]
