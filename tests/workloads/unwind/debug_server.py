"""Usage: debug_server.py FOLDER [stall]

A debuginfod server on loopback for FOLDER/BUILD_ID. It prints its URL, then each request's path.
"""
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        print(self.path, flush=True)
        if sys.argv[2:] == ["stall"]:
            threading.Event().wait()
        file = Path(sys.argv[1], self.path.split("/")[2])
        if not file.is_file():
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        self.wfile.write(file.read_bytes())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
