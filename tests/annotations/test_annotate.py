import pytest

from floorcast.annotations.answers import parse_answer
from floorcast.annotations.table import Annotations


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
    [([401], "401"), ([500] * 6, "500"), ([302], "302"), ([b"<html>"], "chat completion")],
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


def test_a_local_model_is_asked_once_about_each_window(store, cli, tmp_path):
    from tests.language_model import save_language_model

    model, labels = save_language_model(tmp_path / "model"), tmp_path / "labels.csv"
    command = "annotate", store.path, "--model", model, "--limit", 2, "-o", labels
    assert "2 added" in cli(*command).out
    assert "0 added" in cli(*command).out


@pytest.mark.hub
def test_a_real_model_answers(store, cli, tmp_path):
    labels = tmp_path / "labels.csv"
    cli("annotate", store.path, "--model", "google/flan-t5-small", "--limit", 4, "-o", labels)
    assert {row.label for row in Annotations(labels).history} & {"yes", "no"}
