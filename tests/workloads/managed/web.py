"""A threaded web server with one slow function. A child process sends it requests."""
import http.client
import os
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BLOB = os.urandom(8000) * 8


def slow_price_lookup(count: int) -> int:
    total = 0
    for i in range(count):
        total += (i * i) % 7
    return total


def cheap_auth() -> int:
    return sum(range(500))


def compress_body() -> bytes:
    return zlib.compress(BLOB, 6)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        cheap_auth()
        slow_price_lookup(60000)
        compress_body()
        self.send_response_only(204)
        self.end_headers()


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
parent = os.getpid()
if os.fork():
    print("ready", flush=True)
    server.serve_forever()
server.server_close()
while os.getppid() == parent:
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", "/")
    connection.getresponse()
