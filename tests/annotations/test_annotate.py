import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from floorcast.annotations import chat_server
from floorcast.annotations.labelling import parse_answer
from floorcast.annotations.table import Annotations


class Chat(BaseHTTPRequestHandler):
    """Gives the server's `replies` in turn: text, an error's status, or a raw body."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        reply = self.server.replies.pop(0) if self.server.replies else "Yes."
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if isinstance(reply, str):
            reply = json.dumps({"choices": [{"message": {"content": reply}}]}).encode()
        if isinstance(reply, bytes):
            self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(chat_server, "WAITS_S", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Chat) as running:
        running.asked, running.replies = [], []
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def command(server, store, tmp_path):
    address = f"http://127.0.0.1:{server.server_port}/v1"
    return "annotate", store.path, "--model", "m", "--address", address, "-o", tmp_path / "out.csv"


@pytest.mark.parametrize(
    ("label", "answers"),
    [
        (
            "yes",
            ["yes", " **Yes**, they are", "Answer: YES", "Yes they did", "<think>no</think> yes"],
        ),
        ("no", ["No.", "no\nbecause", '{"answer": "no"}']),
        (
            "unparsed",
            ["", "No one knows", "yes or no", "Yes/No", "Nothing", "yesterday", "I say no"],
        ),
    ],
)
def test_only_a_plain_verdict_is_parsed(label, answers):
    assert {parse_answer(answer) for answer in answers} == {label}


def test_labels_name_their_model_and_keep_what_cannot_be_parsed(server, command, cli, monkeypatch):
    monkeypatch.setenv("FLOORCAST_API_KEY", "made-up")
    server.replies = ["No", 503, "=1+1\n\ud800 maybe"]
    assert "provisional" in cli(*command, "--limit", 4).out
    rows = Annotations(command[-1]).history
    assert [row.label for row in rows] == ["no", "unparsed", "yes", "yes"]
    assert rows[1].note == "=1+1   maybe"
    assert {(row.source, row.author, row.prompt[:7]) for row in rows} == {("model", "m", "prompt-")}
    assert sorted(row.moment.kind for row in rows) == ["entry", "entry", "yield", "yield"]
    path, key, body = server.asked[0]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer made-up", "m")
    assert "Speaker " in body["messages"][0]["content"]
    assert "made-up" not in command[-1].read_text()


@pytest.mark.parametrize(
    ("failure", "cause"),
    [([401], "401"), ([500] * 3, "500"), ([302], "302"), ([b"<html>"], "chat completion")],
)
def test_a_failure_loses_no_answer_and_it_resumes(server, command, cli, refused, failure, cause):
    server.replies = ["no"] * 3 + failure
    assert cause in refused(*command, "--limit", 5)
    assert len(Annotations(command[-1]).history) == 3
    server.asked.clear()
    cli(*command, "--limit", 8)
    cli(*command, "--limit", 8)
    assert len(server.asked) == 5
    assert [row.label for row in Annotations(command[-1]).history] == ["no"] * 3 + ["yes"] * 5


def test_another_prompt_revises_a_models_labels_but_not_a_persons(command, cli, refused, tmp_path):
    cli(*command, "--limit", 2)
    command[-1].write_text(command[-1].read_text().replace(",model,m,", ",person,Al,", 1))
    (tmp_path / "prompt.txt").write_text("{transcript}")
    again = *command, "--limit", 2, "--prompt", tmp_path / "prompt.txt"
    assert "{question}" in refused(*again)
    (tmp_path / "prompt.txt").write_text('{question} {transcript} as {"answer": ...}')
    cli(*again)
    rows = Annotations(command[-1]).history
    assert [(row.author, row.revision) for row in rows] == [("Al", 1), ("m", 1), ("m", 2)]


@pytest.mark.hub
def test_a_real_model_answers(store, cli, tmp_path):
    labels = tmp_path / "labels.csv"
    cli("annotate", store.path, "--model", "google/flan-t5-small", "--limit", 4, "-o", labels)
    assert {row.label for row in Annotations(labels).history} & {"yes", "no"}
