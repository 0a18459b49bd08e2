import json
import socket
import time
from email.utils import formatdate

import pytest

from floorcast.annotations.table import Annotations
from tests.annotations.chat import completion, serving


def labels(command):
    return [row.label for row in Annotations(command[-1]).history]


@pytest.fixture
def proxy(server, monkeypatch):
    """Set as `http_proxy`. No name is looked up outside, and `this-machine` leads to loopback."""
    resolve = socket.getaddrinfo

    def on_this_machine(host, *rest, **options):
        host = "127.0.0.1" if host in ("localhost", "chat.localhost", "this-machine") else host
        return resolve(host, *rest, **options | {"flags": socket.AI_NUMERICHOST})

    monkeypatch.setattr(socket, "getaddrinfo", on_this_machine)
    with serving() as running:
        monkeypatch.setenv("http_proxy", f"http://al:p%40ss@127.0.0.1:{running.server_port}")
        yield running


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost", "127.0.0.1", "127.1", "chat.localhost", "this-machine"]
)
def test_loopback_is_never_proxied(server, proxy, command, cli, host):
    cli(*command, "--limit", 1, "--address", f"http://{host}:{server.server_port}/v1")
    assert (len(proxy.asked), len(server.asked)) == (0, 1)


def test_another_host_goes_through_the_proxy(proxy, command, cli):
    cli(*command, "--limit", 1, "--address", "http://chat.invalid/v1")
    assert proxy.asked[0][0] == "http://chat.invalid/v1/chat/completions"
    assert proxy.headers["Proxy-Authorization"] == "Basic YWw6cEBzcw=="


@pytest.mark.parametrize("ending", ["?v=1%202", "/?v=1%202", "/chat/completions?v=1%202#top"])
def test_an_address_keeps_its_query(server, command, cli, ending):
    cli(*command, "--limit", 1, "--address", command[5] + ending)
    assert server.asked[0][0] == "/v1/chat/completions?v=1%202"


def test_an_error_gives_the_servers_words_but_no_secret(server, command, refused, monkeypatch):
    monkeypatch.setenv("FLOORCAST_API_KEY", "made-up")
    server.replies = [(404, b"\x1b[2Jno model m\nfor made-up at ?key=hidden", {})]
    message = refused(*command, "--address", command[5] + "?key=hidden")
    assert "404: [2Jno model m for" in message
    assert not any(secret in message for secret in ("made-up", "hidden", "\x1b"))
    assert "hidden" not in refused(*command, "--address", command[5].replace("//", "//al:hidden@"))
    monkeypatch.setenv("FLOORCAST_API_KEY", "made\nup")
    assert "made" not in refused(*command)


def test_a_busy_server_is_given_the_time_that_it_asks_for(server, command, cli, refused):
    waits = ["7", formatdate(time.time() + 250, usegmt=True), "soon"]
    server.replies = [(429, b"", {"Retry-After": wait}) for wait in waits]
    cli(*command, "--limit", 1)
    assert server.waits[0] == 7
    assert 20 < server.waits[1] <= 250
    server.replies = [(429, b"", {"Retry-After": "3600"})]
    assert "60 minutes" in refused(*command, "--limit", 2)


def reasoning(request):
    """Refuses both settings in OpenAI's words, and needs 500 tokens to think."""
    for name, message in {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
    }.items():
        if name in request:
            return 400, json.dumps({"error": {"message": message, "param": name}}).encode(), {}
    return "No" if request["max_completion_tokens"] > 500 else completion(None, "length")


def test_a_reasoning_model_works_with_the_defaults(server, command, cli, refused):
    server.otherwise = reasoning
    assert "--max-tokens" in refused(*command, "--limit", 3, "--max-tokens", 100)
    server.asked.clear()
    cli(*command, "--limit", 3)
    assert labels(command) == ["no"] * 3
    assert len(server.asked) == 3 + 3  # each lesson is learnt once


@pytest.mark.parametrize(
    "unfinished",
    [
        completion("<think>Well, the", "length"),
        (400, b"Could not finish the message: max_tokens or model output limit was reached", {}),
    ],
)
def test_reasoning_that_is_cut_off_is_no_answer(server, command, cli, unfinished):
    parts = [{"type": "thinking", "thinking": "yes?"}, {"type": "text", "text": "No"}]
    server.replies = [unfinished, completion(parts)]
    cli(*command, "--limit", 1)
    assert labels(command) == ["no"]


def test_null_content_is_not_done_but_a_refusal_is(server, command, cli, refused):
    server.replies = [completion(None, refusal="I cannot"), completion(None)]
    assert "empty" in refused(*command, "--limit", 2)
    cli(*command, "--limit", 2)
    assert labels(command) == ["unparsed", "yes"]


def test_an_empty_answer_in_an_older_table_is_asked_for_again(command, cli):
    cli(*command, "--limit", 1)
    command[-1].write_text(command[-1].read_text().replace(",yes,", ",unparsed,"))
    cli(*command, "--limit", 1)
    assert labels(command) == ["unparsed", "yes"]
