"""Subscribers with an Ethernet segment size, which Node cannot set. Loopback's own hides backlogs.

Takes a port, a path, a count and a marker. Prints `subscribed`, and then how many read the marker.
"""

import resource
import selectors
import socket
import sys

REQUEST = (
    "GET {} HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\nupgrade: websocket\r\n"
    "sec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def subscribe(port: int, path: str) -> socket.socket:
    reader = socket.socket()
    reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
    reader.connect(("127.0.0.1", port))
    reader.sendall(REQUEST.format(path).encode())
    return reader


def count_reading(readers: list[socket.socket], marker: bytes) -> int:
    tails = dict.fromkeys(readers, b"")
    found = 0
    with selectors.DefaultSelector() as selector:
        for reader in readers:
            selector.register(reader, selectors.EVENT_READ, reader)
        while selector.get_map():
            for key, _ in selector.select():
                chunk = key.data.recv(1 << 16)
                text = tails[key.data] + chunk
                tails[key.data] = text[-len(marker) :]
                has_marker = marker in text
                found += has_marker
                if has_marker or not chunk:
                    selector.unregister(key.data)
    return found


def main() -> None:
    port, path, count, marker = sys.argv[1:]
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    readers = [subscribe(int(port), path) for _ in range(int(count))]
    count_reading(readers, b"subscribed")
    print("subscribed", flush=True)
    print(count_reading(readers, marker.encode()), "have read it", flush=True)


if __name__ == "__main__":
    main()
