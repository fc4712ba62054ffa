"""A local HTTP server that keeps the alerts which Apprise posts to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.bed import until

SECRET = "s3cr3t-t0ken"


class Inbox:
    def __init__(self, stack, status=200, stalls=False):
        self.posts, released = [], threading.Event()
        posts = self.posts

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                if stalls:
                    released.wait()
                    return
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(released.set)
        self.url = f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}?rto=600"

    @property
    def titles(self):
        return [post["title"] for post in self.posts]

    def receives(self, count):
        until(lambda: len(self.posts) >= count, lambda: f"{count} alerts, not {self.titles}")
        return self.posts[count - 1]
