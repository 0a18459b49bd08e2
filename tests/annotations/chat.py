"""A stand-in for a chat server, or for a proxy, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


def completion(content, finish_reason="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]}).encode()


class Chat(BaseHTTPRequestHandler):
    """Gives the server's `replies` in turn, and then what its `otherwise` makes of the request.

    A reply is text, an error's status, a raw body, or a status, a body and headers.
    """

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        self.server.headers = self.headers
        reply = self.server.replies.pop(0) if self.server.replies else self.server.otherwise(body)
        if isinstance(reply, int):
            reply = reply, b"", {"Location": "/elsewhere"}
        elif not isinstance(reply, tuple):
            reply = 200, completion(reply) if isinstance(reply, str) else reply, {}
        status, content, headers = reply
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with HTTPServer(("127.0.0.1", 0), Chat) as running:
        running.asked, running.replies, running.otherwise = [], [], lambda _: "Yes."
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        try:
            yield running
        finally:
            running.shutdown()
