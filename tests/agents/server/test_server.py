"""The real command on loopback, with real clients."""

import asyncio
import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time

import aiohttp
import numpy as np
import pytest

import floorcast
from floorcast.formats.forecasts import COLUMNS
from floorcast.formats.media import write_sound
from floorcast.frontend.media_rows import load_sound
from tests.runtime.test_predict import CALL

TOKEN = "a-token-for-this-test"
STREAM = "v1/stream?sample_rate=16000&channels=2"
SOUND = np.rint(load_sound(CALL)[:, : 12 * 16000] * 32767).astype("<i2")


@contextlib.contextmanager
def serving(*options):
    command = [sys.executable, "-m", "floorcast", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.address = server.stdout.readline().split()[-1]
            yield server
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def address():
    with serving("--max-calls=8", "--max-message-bytes=1000000") as server:
        yield server.address


def with_client(work):
    async def run():
        async with aiohttp.ClientSession() as client, asyncio.timeout(60):
            return await work(client)

    return asyncio.run(run())


async def converse(client, url, *messages, **options):
    async with client.ws_connect(url, **options) as socket:
        for message in [*messages, {"end": True}]:
            await (socket.send_bytes if isinstance(message, bytes) else socket.send_json)(message)
        return [json.loads(message.data) async for message in socket]


def status(url, **options):
    async def attempt(client):
        try:
            await converse(client, url, **options)
        except aiohttp.WSServerHandshakeError as error:
            return error.status
        return 101

    return with_client(attempt)


def test_rows_equal_predicts_however_calls_are_cut_and_batched(address, tmp_path):
    write_sound(tmp_path / "call.wav", SOUND / np.float32(32768), 16000, "pcm_s16le")
    own, content = floorcast.load().predict(tmp_path / "call.wav", 1), SOUND.T.tobytes()
    expected = np.column_stack(
        [own.time_s, own.now, own.enter, own.yield_, own.probs.reshape(-1, 30)]
    )

    def cut(size):
        return [content[at : at + size] for at in range(0, len(content), size)]

    calls = with_client(
        lambda client: asyncio.gather(
            *(converse(client, address + STREAM, *cut(size)) for size in (1280, 4001, 900_000))
        )
    )
    for messages in calls:
        rows = [[row[name] for name in COLUMNS] for row in messages if "others_now" in row]
        np.testing.assert_allclose(rows, expected, atol=1e-4)
        assert "enter" in [message["action"] for message in messages]


def test_words_and_settings_act_at_once_and_a_bad_message_is_only_answered(address):
    quiet = bytes(6400)
    said = [{"policy": {"max_wait": 1}}, ["words"], {"speaking": True}, quiet, {"words": "Stop."}]
    url = f"{address}v1/stream?sample_rate=16000"
    first, second, row, stop = with_client(lambda client: converse(client, url, *said))
    assert "no such setting" in first["error"]
    assert "JSON object" in second["error"]
    assert (row["reason"], stop["action"], stop["reason"]) == ("speaking", "yield", "words")


def test_who_is_refused(address):
    assert status(address + STREAM, origin=address.rstrip("/")) == 101
    assert status(address + STREAM, origin="https://example.com") == 403
    assert status(address + STREAM, headers={"Host": "example.com"}) == 403
    assert status(address + "v1/stream") == status(address + STREAM + "&encoding=mp3") == 400


def test_another_address_needs_a_token_and_a_token_is_checked(refused):
    assert "needs a token" in refused("serve", "--host", "0.0.0.0")
    with serving("--token", TOKEN, "--allow-origin", "https://example.com") as server:
        url = server.address + STREAM
        assert status(url) == status(f"{url}&token=wrong") == 401
        assert status(f"{url}&token={TOKEN}", origin="https://example.com") == 101
        assert status(url, headers={"Authorization": f"Bearer {TOKEN}"}) == 101


def test_the_limits_hold_and_are_counted(address):
    async def crowd(client):
        sockets = [await client.ws_connect(address + STREAM) for _ in range(8)]
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await client.ws_connect(address + STREAM)
        metrics = await (await client.get(address + "metrics")).text()
        with contextlib.suppress(ConnectionError):
            await sockets[0].send_bytes(bytes(1_100_000))
        assert (await sockets[0].receive()).type is not aiohttp.WSMsgType.TEXT
        await asyncio.gather(*(socket.close() for socket in sockets))
        return metrics, await (await client.get(address + "health")).json()

    metrics, health = with_client(crowd)
    assert "floorcast_open_calls 8.0" in metrics
    assert 'floorcast_refusals_total{status="503"} 1.0' in metrics
    assert health == {"status": "ok"}


def test_a_flood_that_reads_nothing_is_slowed_and_holds_nobody_up(address):
    async def beside_a_flood(client):
        flood = await client.ws_connect(f"{address}v1/stream?sample_rate=8000&encoding=mulaw")
        await flood.send_bytes(b"\xff" * 900_000)  # it takes over 5 s at the rate limit
        began_s = time.monotonic()
        rows = await converse(client, address + STREAM, SOUND.T[:3200].tobytes())
        while (row := await flood.receive_json())["time_s"] < 30:
            pass
        return len(rows), row["time_s"] / (time.monotonic() - began_s)

    rows, speed = with_client(beside_a_flood)
    assert rows == 1
    assert speed < 25


def test_it_closes_its_calls_as_it_shuts_down():
    async def until_closed(client):
        async with client.ws_connect(server.address + STREAM) as socket:
            server.send_signal(signal.SIGTERM)
            return (await socket.receive()).data

    with serving() as server:
        assert with_client(until_closed) == aiohttp.WSCloseCode.GOING_AWAY
        assert server.wait(20) == 0


@pytest.mark.browser
def test_the_page_answers_a_fake_microphone(address, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    write_sound(tmp_path / "caller.wav", SOUND[:1, 56_000:] / np.float32(32768), 16000, "pcm_s16le")
    fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    fake.append(f"--use-file-for-fake-audio-capture={tmp_path / 'caller.wav'}")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=fake
        ).new_page()
        faults = []
        tab.on("pageerror", faults.append)
        tab.goto(address)
        tab.get_by_role("button", name="Start").click()
        expect(tab.locator("#decisions")).to_contain_text("Answers", timeout=30_000)
        tab.get_by_role("button", name="Stop").click()
        expect(tab.locator("#state")).to_have_text("The microphone is off")
        assert (faults, tab.locator("#problem").inner_text()) == ([], "")
