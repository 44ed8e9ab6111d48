"""Serves the orders in PostgreSQL, and echoes what a WebSocket sends."""

import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUERY = ["psql", "-h", os.environ["DB_SERVICE_HOST"], "-Atc", "select item from orders", "postgres"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        if self.headers["Upgrade"]:
            self.echo()
            return
        body = subprocess.check_output(QUERY) if self.path == "/orders" else b"ok\n"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def echo(self) -> None:
        """As most servers do, it logs the request only when the connection ends."""
        self.send_response_only(101)
        self.send_header("Connection", "upgrade")
        self.send_header("Upgrade", "websocket")
        self.end_headers()
        for line in self.rfile:
            self.wfile.write(line)
        self.log_request(101)
        self.close_connection = True


subprocess.check_output(QUERY)
ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("", 8080), Handler).serve_forever()
