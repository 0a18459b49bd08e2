import asyncio
import functools
import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from pipecat.frames import frames
from pipecat.frames.frames import InterruptionFrame as Interrupted
from pipecat.frames.frames import UserStoppedSpeakingFrame as Stopped
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.turns.user_mute import FunctionCallUserMuteStrategy

from floorcast.formats.media import read_sound
from floorcast.formats.transcripts import read_ctm, read_rttm
from floorcast.frontend.media_rows import load_sound
from floorcast.integrations.pipecat import FloorcastTurns
from floorcast.timeline.rows import Span, covered
from tests.integrations.pipeline import session
from tests.runtime.test_predict import CALL, WORDS


@functools.cache
def sample():
    """The bundled call, without the echo between the caller's words, and with a brisk "okay"."""
    sound = load_sound(CALL)
    words = [
        Span("", w.start_ms - 40, w.end_ms + 80) for w in read_ctm(WORDS) if w.speaker == "ch0"
    ]
    sound[0] *= np.repeat(covered(words, sound.shape[1] // 16 + 1, 1), 16)[: sound.shape[1]]
    sound[0, round(12.4 * 16000) : 13 * 16000] = 0
    return sound


def part(channel, start_s, end_s):
    return sample()[channel, round(start_s * 16000) : round(end_s * 16000)]


def in_a_loop(test):
    return functools.wraps(test)(lambda *args, **kwargs: asyncio.run(test(*args, **kwargs)))


@pytest.mark.parametrize("hears_bot", [True, False])
@in_a_loop
async def test_the_bot_talks_through_a_backchannel_and_stops_for_a_takeover(hears_bot):
    async with session(FloorcastTurns(), hears_bot=hears_bot, declared_bot_rate=24000) as call:
        await call.play(part(0, 10.4, 13), part(1, 10.4, 13))
        await call.transcribe("Okay.")
        await call.play(part(0, 13, 14.2), part(1, 13, 14.2))
        assert call.times(frames.VADUserStartedSpeakingFrame)
        assert call.times(Interrupted) == []
        onset_s = call.time_s + 0.3
        await call.play(part(0, 20, 23.6), part(1, 17.3, 20.9))
        await call.transcribe("We'll take the terrace.")
        await call.wait(3)
    (stopped_s,) = call.times(Interrupted)
    assert 0.3 < stopped_s - onset_s <= 1
    assert call.messages == ["We'll take the terrace."]


@in_a_loop
async def test_pipecats_default_stops_for_that_backchannel():
    async with session(None) as call:
        await call.play(part(0, 11.4, 13), part(1, 11.4, 13))
    assert len(call.times(Interrupted)) == 1


@in_a_loop
async def test_one_word_that_is_no_acknowledgement_stops_the_bot_and_is_answered():
    async with session(FloorcastTurns()) as call:
        await call.play(part(0, 11, 13), part(1, 11, 13))
        await call.transcribe("Stop.")
        await call.wait(1)
        await call.until(lambda: call.times(Stopped))
    assert (len(call.times(Interrupted)), call.messages) == (1, ["Stop."])


@in_a_loop
async def test_a_reply_under_the_bots_last_word_is_answered():
    async with session(FloorcastTurns()) as call:
        await call.play(part(0, 11, 12.6), part(1, 11, 12.6))
        await call.send(frames.TTSStoppedFrame())
        await call.wait(0.4)
        await call.transcribe("Okay.")
        await call.wait(3)
    assert call.messages == ["Okay."]


@in_a_loop
async def test_the_bots_echo_neither_stops_it_nor_reaches_the_context():
    bot = part(1, 9, 14.4)
    async with session(FloorcastTurns()) as call:
        await call.play(part(0, 7.3, 9.2))
        await call.transcribe("Four people.")
        await call.wait(3)
        began_s = call.time_s
        await call.play(0.18 * np.pad(bot, (2400, 0))[: len(bot)], bot)
        await call.transcribe("On Friday we have a table")
        await call.send(frames.TTSStoppedFrame())
        await call.wait(3)
    assert (
        max(call.times(Interrupted)) < began_s < max(call.times(frames.VADUserStartedSpeakingFrame))
    )
    assert call.messages == ["Four people."]


@pytest.mark.parametrize(("options", "consulted"), [({"smart_turn": True}, True), ({}, False)])
@in_a_loop
async def test_smart_turns_score_reaches_the_stream_if_asked_for(monkeypatch, options, consulted):
    scores, decisions = [], []
    monkeypatch.setattr("floorcast.runtime.stream.Stream.push_turn_score", scores.append)
    turns = FloorcastTurns(**options)
    turns.add_event_handler("on_decision", lambda _, decision: decisions.append(decision))
    async with session(turns) as call:
        await call.play(part(0, 15.6, 17.6))
    assert [0 < score < 1 for score in scores] == [True] * consulted
    assert [decision.time_s for decision in decisions] == pytest.approx(np.arange(1, 11) / 5)


@in_a_loop
async def test_patience_outlasts_pipecats_own_timeout():
    turns = FloorcastTurns()
    async with session(turns, user_turn_stop_timeout=0.1) as call:
        turns.policy.configure("dictation")
        await call.play(part(0, 15.6, 17.6))
        await call.transcribe("Four four two")
        await asyncio.sleep(0.3)
        await call.wait(1)
        assert call.messages == []
        await call.wait(3)
    assert call.messages == ["Four four two"]


@pytest.mark.parametrize("muted", [False, True], ids=["gap", "mute"])
@in_a_loop
async def test_a_turn_is_answered_when_its_sound_breaks_off(muted):
    turns = FloorcastTurns("eager")
    async with session(turns, user_mute_strategies=[FunctionCallUserMuteStrategy()]) as call:
        await call.play(part(0, 3.6, 5))
        await call.transcribe("I'd like")
        if muted:
            job = frames.FunctionCallFromLLM("look_up", "1", {}, call.context)
            await call.send(frames.FunctionCallsStartedFrame([job]))
            await call.play(part(0, 5, 5.4))
        await call.until(lambda: call.messages)
    assert call.messages == ["I'd like"]
    assert bool(call.times(frames.UserMuteStartedFrame)) == muted


@in_a_loop
async def test_on_a_recorded_call_each_of_the_callers_turns_is_answered_once_it_ends(data):
    path, seconds = data / "recordings/calls/SNG0072.flac", 30
    caller = np.concatenate(list(read_sound(path)), axis=1)[0, : seconds * 8000]
    spans = [span for span in read_rttm(path.with_suffix(".rttm")) if span.end_ms < seconds * 1000]
    ends_s = [
        span.end_ms / 1000
        for span, after in itertools.pairwise(spans)
        if (span.speaker, after.speaker) == ("ch0", "ch1")
    ]
    async with session(FloorcastTurns(wait_for_transcript=False), rate=8000) as call:
        await call.play(caller)
    assert len(ends_s) >= 2
    assert all(any(-0.3 < t - end_s < 3 for t in call.times(Stopped)) for end_s in ends_s)


def test_the_example_builds_its_pipeline():
    class Transport:
        input = output = staticmethod(FrameProcessor)

    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "pipecat_bot.py")
    pipeline = example["build"](Transport, "no key")
    assert sum(isinstance(each, FloorcastTurns) for each in pipeline.processors) == 1
