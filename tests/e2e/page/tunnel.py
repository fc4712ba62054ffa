"""A reverse proxy with TLS on loopback, which stands in for a tunnel."""

import ssl
import subprocess
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.broker import program

HOST = "laptop.localhost"
"""Chromium takes it for loopback. The page's server knows it only from `url`."""
_PREFIX = "/agents"


class Tunnel:
    """Set `port` to that of the page's server. While `hangs` is set, a POST goes nowhere and gets no answer."""

    def __init__(self, bed):
        self.port, self.hangs, self.hung = None, False, 0
        tunnel, closed = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.command == "POST" and tunnel.hangs:
                    tunnel.hung += 1
                    closed.wait()
                    return
                headers = {**self.headers, "X-Forwarded-Proto": "https"}
                with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", tunnel.port)) as page:
                    page.request(self.command, self.path.removeprefix(_PREFIX), body or None, headers)
                    answer = page.getresponse()
                    self.send_response_only(answer.status)
                    for name, value in answer.getheaders():
                        if name.lower() != "transfer-encoding":
                            self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(answer.read())

            def do_POST(self):
                self.do_GET()

            def handle(self):
                with suppress(OSError):  # a browser drops its first handshake with a certificate that nobody signed
                    super().handle()

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        key, certificate = bed.folder / "tunnel.key", bed.folder / "tunnel.pem"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", f"/CN={HOST}"]
        subprocess.run(
            [program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        server = bed.stack.enter_context(Server(("127.0.0.1", 0), Handler))
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        bed.stack.callback(server.shutdown)
        bed.stack.callback(closed.set)
        self.url = f"https://{HOST}:{server.server_port}{_PREFIX}/"
