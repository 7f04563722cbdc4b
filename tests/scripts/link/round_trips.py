"""Run under overlap_link with sizes as arguments. Sends each size over TCP three times, each after
a pause, and prints the shortest time until the receiver's one-byte answer, in seconds."""

import os
import shlex
import socket
import subprocess
import sys
import time

PORT = 7000
TRIES = 3


def receive(host, sizes):
    with socket.create_connection((host, PORT)) as peer, peer.makefile("rb") as stream:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for size in sizes:
            for _ in range(TRIES):
                stream.read(size)
                peer.sendall(b".")


def round_trip_s(peer, size):
    time.sleep(0.02)
    start = time.monotonic()
    peer.sendall(bytes(size))
    assert peer.recv(1)
    return time.monotonic() - start


def send(sizes):
    on_hosts = "OVERLAP_LINK_NODES" in os.environ
    receiver = [sys.executable, __file__, "--from", "node0" if on_hosts else "127.0.0.1",
                *map(str, sizes)]
    if on_hosts:
        receiver = [os.environ["HYDRA_LAUNCHER_EXEC"], "node1", shlex.join(receiver)]
    with socket.create_server(("", PORT)) as server, subprocess.Popen(receiver):
        peer, _ = server.accept()
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for size in sizes:
            print(min(round_trip_s(peer, size) for _ in range(TRIES)))


if sys.argv[1] == "--from":
    receive(sys.argv[2], list(map(int, sys.argv[3:])))
else:
    send(list(map(int, sys.argv[1:])))
