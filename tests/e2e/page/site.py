"""The page's server on a test bed, and a paired script."""

import json
import subprocess
from http.client import HTTPConnection

from tests.support.bed import PANEWATCH, until
from tests.support.projects import as_person
from watcher.registry.page_address import serving


def invite(bed, *flags):
    return json.loads(as_person(bed, bed.folder, "pair", *flags, "--json").stdout)


def audit(bed):
    path = bed.root.audit.path
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class Site:
    def __init__(self, bed, port=None):
        self.bed, self.port, self.token, self.log = bed, port, None, bed.folder / "serve.log"

    def start(self, command=PANEWATCH, flags=()):
        """On the same port, if it has run before."""
        others = set(serving(self.bed.root))
        with self.log.open("a") as log:
            argv = [command, "serve", "--listen", str(self.port or 0), *flags]
            self.process = subprocess.Popen(argv, env=self.bed.env, cwd=self.bed.folder, stdout=log, stderr=log)
        self.bed.stack.enter_context(self.process)
        self.bed.stack.callback(self.process.kill)
        [listen] = until(lambda: set(serving(self.bed.root)) - others, self.log.read_text)
        self.port = listen.port
        assert self.call("GET", "/")[0] == 200
        return self

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def pair(self, name="script"):
        self.code = invite(self.bed, "--name", name)["code"]
        self.token = self.post("pair", code=self.code)["token"]
        return self

    def call(self, method, path, body=None, **headers):
        """The status, the body and the headers. A header that is None is left out."""
        headers = {"Authorization": self.token and f"Bearer {self.token}"} | headers
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, data, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            data, is_json = response.read(), response.headers["Content-Type"] == "application/json"
        finally:
            connection.close()
        return response.status, json.loads(data) if is_json else data, response.headers

    def get(self, path, status=200):
        return self._expect(status, "GET", path)

    def post(self, path, status=200, **body):
        return self._expect(status, "POST", path, body)

    def _expect(self, status, method, path, body=None):
        found, answer, _ = self.call(method, f"/api/{path}", body)
        assert found == status, (found, answer)
        return answer

    def row(self, pane):
        return next(row for row in self.get("panes") if row["pane"] == pane)
