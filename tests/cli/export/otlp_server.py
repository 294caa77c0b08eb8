"""Usage: otlp_server.py [--tls FILE] ANSWER...

An OTLP/HTTP server on loopback. It prints its URL, then a line of JSON for each request, and keeps
the bodies that it accepts as NUMBER.otlp. It gives the answers in turn, and repeats the last:

  200, 400...  that status; 429 asks for a pause of a second
  text=STATUS  that status, with the file "body" as plain text
  partial      200, with a rejection
  hangup       none: it closes the connection
  stall        200, but only once the file "go" exists
  refuse       it holds its port without listening
"""
import gzip
import json
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

answers = sys.argv[1:]
numbers = count()


def delimited(field: int, data: bytes) -> bytes:
    return bytes([field << 3 | 2, len(data)]) + data


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        number = next(numbers)
        answer = answers[min(number, len(answers) - 1)]
        print(json.dumps({"path": self.path, "headers": dict(self.headers), "answer": answer,
                          "time": time.monotonic()}), flush=True)
        while answer == "stall" and not Path("go").exists():
            time.sleep(0.02)
        if answer == "hangup":
            self.close_connection = True
        elif answer == "partial":
            self.reply(200, delimited(1, b"\x08\x01" + delimited(2, b"too old")))
        elif answer.startswith("text="):
            self.reply(int(answer[5:]), Path("body").read_bytes(), "text/plain; charset=utf-8")
        elif answer in ("200", "stall"):
            is_packed = self.headers["Content-Encoding"] == "gzip"
            Path(f"{number:03}.otlp").write_bytes(gzip.decompress(body) if is_packed else body)
            self.reply(200, b"")
        else:
            self.reply(int(answer), delimited(2, b"not\x1b now"))

    def reply(self, status: int, body: bytes, kind: str = "application/x-protobuf") -> None:
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.server_bind()
scheme = "http"
if answers[0] == "--tls":
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=answers[1])
    tls.load_cert_chain(answers[1])
    tls.verify_mode = ssl.CERT_REQUIRED
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    scheme, answers = "https", answers[2:]
if answers != ["refuse"]:
    server.server_activate()
print(f"{scheme}://127.0.0.1:{server.server_port}", flush=True)
if answers == ["refuse"]:
    threading.Event().wait()
server.serve_forever()
