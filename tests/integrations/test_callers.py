"""Callers whom an agent must not fail, in each framework and under default settings."""

import numpy as np
import pytest

from tests.integrations.line import RATE
from tests.voice.test_tones import tone

QUESTION_S = 5


def quieter(sound, decibels):
    return sound * 10 ** (-decibels / 20)


async def asked(bot, line):
    await bot.greet()
    return await line.next_speech()


async def test_a_turn_is_answered_once(agent, line, voices):
    async with agent(line) as bot:
        end_s = line.say(voices.turn, "I'd like to move some money.", at_s=0.5)
        answer = await line.next_speech()
        await line.until(answer.start_s + 8)
    assert 0 < answer.start_s - line.thinking_s - end_s < 1.5
    assert [said for _, said in line.prompts] == [["I'd like to move some money."]]
    assert (bot.messages, answer.stopped) == (["I'd like to move some money."], False)


@pytest.mark.parametrize(("early_s", "late_s"), [(1, 0.3), (0.2, 0.3), (1.6, 0.3), (1, 1.8)])
async def test_yes_before_the_question_ends_is_answered(agent, line, voices, early_s, late_s):
    async with agent(line) as bot:
        question = await asked(bot, line)
        at_s = question.start_s + QUESTION_S - early_s - len(voices.word) / RATE
        line.say(voices.word, "Yes.", at_s=at_s, late_s=late_s)
        answer = await line.next_speech()
        await line.until(answer.start_s + 1)
    assert (bot.messages, line.prompts[-1][1], line.left_out) == (["Yes."], ["Yes."], [])
    assert answer.start_s - question.end_s < 2


@pytest.mark.parametrize("text", ["Mm-hm.", "Yeah, I see.", "Oh okay, got it."])
async def test_an_acknowledgement_is_talked_through_and_reported(agent, line, voices, text):
    async with agent(line) as bot:
        question = await asked(bot, line)
        line.say(voices.word[: RATE // 3], text, at_s=question.start_s + 1.2)
        await line.until(question.start_s + 9)
    assert (len(line.speeches), question.stopped, bot.messages) == (1, False, [])
    assert line.left_out == [(text, "acknowledgement")]


@pytest.mark.parametrize(("late_s", "down_db"), [(0.3, 0), (1.7, 0), (2.8, 0), (0.3, 35), (2, 35)])
async def test_stop_however_late_or_soft_stops_the_agent_and_is_answered(
    agent, line, voices, late_s, down_db
):
    line.declared_s = max(late_s, 1)
    async with agent(line) as bot:
        question = await asked(bot, line)
        word = quieter(voices.word[: RATE // 3], down_db)
        end_s = line.say(word, "Stop.", at_s=question.start_s + 1, late_s=late_s)
        answer = await line.next_speech()
        await line.until(answer.start_s + 1)
    assert question.stopped
    assert question.end_s < end_s + late_s + 0.15
    assert (bot.messages, line.prompts[-1][1]) == (["Stop."], ["Stop."])
    assert 0.2 < answer.start_s - line.thinking_s - end_s < late_s + 2.6


async def test_a_takeover_stops_the_agent_before_any_transcript(agent, line, voices):
    async with agent(line) as bot:
        question = await asked(bot, line)
        line.say(voices.turn, "I'd like to move some money.", at_s=question.start_s + 1.5)
        await line.next_speech()
    assert 0.3 < question.end_s - question.start_s - 1.5 <= 1
    assert bot.messages == ["I'd like to move some money."]


async def test_a_caller_who_pauses_after_a_word_stops_the_agent_within_1_s(agent, line, voices):
    async with agent(line) as bot:
        start_s = (question := await asked(bot, line)).start_s + 1
        end_s = line.say(voices.word[: RATE // 3], at_s=start_s)
        line.transcribe("Wait", end_s + 0.3, final=False)
        line.say(voices.turn, "Wait, I'd like to move some money.", at_s=end_s + 1)
        await line.next_speech(12)
    assert question.end_s - start_s <= 1
    assert bot.messages == ["Wait, I'd like to move some money."]


@pytest.mark.parametrize("down_db", [35, 28])
async def test_talk_in_the_room_does_not_put_the_answer_off(agent, line, voices, down_db):
    delays_s = []
    async with agent(line) as bot:
        for talk in (0 * voices.bystander, quieter(voices.bystander, down_db)):
            line.add(np.resize(talk, 14 * RATE), line.now_s + 2)
            end_s = line.say(voices.turn, "Move some money.", at_s=line.now_s + 0.5)
            answer = await line.next_speech(12)
            delays_s.append(answer.start_s - end_s)
            await line.until(answer.start_s + QUESTION_S + 0.5)
    assert delays_s[1] < delays_s[0] + 0.3
    assert [speech.stopped for speech in line.speeches] == [False, False]
    assert (bot.messages, len(line.prompts)) == (["Move some money."] * 2, 2)


async def test_in_a_group_words_reach_the_context_unanswered(agent, line, voices):
    async with agent(line, mode="group", enter_threshold=1) as bot:
        end_s = line.say(voices.turn, "Shall we move the money?", at_s=0.5)
        await line.until(end_s + 2)
        assert (bot.messages, line.prompts) == (["Shall we move the money?"], [])
        bot.turns.policy.addressed()
        await line.next_speech(1)
    assert [said for _, said in line.prompts] == [["Shall we move the money?"]]


async def test_in_a_group_it_never_enters_over_itself(agent, line, voices):
    async with agent(line, mode="group", enter_threshold=0) as bot:
        question = await asked(bot, line)
        line.say(voices.word[: RATE // 3], "Right.", at_s=question.start_s + 0.5)
        line.say(voices.word[: RATE // 3], "Yes.", at_s=question.start_s + 3.5)
        await line.until(question.start_s + 7)
    entries_s = [d.time_s for d in line.decisions if d.action == "enter"]
    assert min(entries_s) >= question.end_s - 0.05
    assert (question.stopped, bot.messages) == (False, ["Yes."])


@pytest.mark.parametrize("after_s", [0.15, 0.45, 0.8])
async def test_a_cough_after_a_turn_only_puts_the_answer_off_a_moment(agent, line, voices, after_s):
    line.thinking_s = 0.9
    async with agent(line) as bot:
        end_s = line.say(voices.turn, "Move some money.", at_s=0.5)
        coughed_s = line.say(voices.word[: RATE // 3], at_s=end_s + after_s)  # voiced, and no word
        answer = await line.next_speech(12)
        await line.until(answer.start_s + 6)
    assert answer.start_s - line.thinking_s - coughed_s < 1.2
    assert (bot.messages, len(line.speeches), answer.stopped) == (["Move some money."], 1, False)


@pytest.mark.parametrize("kind", ["hum", "plucked"])
async def test_hum_and_notes_neither_get_an_answer_nor_stop_one(agent, line, kind):
    async with agent(line) as bot:
        line.say(tone(kind, RATE, -24), at_s=0.1)
        await line.until(7)
        question = await asked(bot, line)
        line.say(tone(kind, RATE, -24))
        await line.until(question.start_s + 8)
    assert {decision.action for decision in line.decisions} == {"hold"}
    assert (len(line.prompts), question.stopped) == (1, False)


@pytest.mark.parametrize("echo_late_s", [0.05, 0.28])
async def test_its_own_echo_is_no_caller_but_a_caller_over_it_is(agent, line, voices, echo_late_s):
    line.echo, line.echo_late_s = 0.18, echo_late_s
    async with agent(line) as bot:
        question = await asked(bot, line)
        line.transcribe("Hello, this is", question.start_s + 1.5, final=False)
        line.transcribe("Hello, this is happy valley national bank.", question.start_s + 3)
        line.transcribe("How can I help you today?", question.start_s + 5.6)
        await line.until(question.start_s + 8)
        assert (question.stopped, bot.messages, len(line.prompts)) == (False, [], 1)
        assert [reason for _, reason in line.left_out] == ["echo", "echo"]
        question = await asked(bot, line)
        line.say(voices.word, "Jennifer?", at_s=question.start_s + 2)
        await line.next_speech()
    assert (question.stopped, bot.messages) == (True, ["Jennifer?"])


async def test_without_interruptions_words_wait_for_the_agents_end(agent, line, voices):
    async with agent(line, enable_interruptions=False) as bot:
        question = await asked(bot, line)
        line.say(voices.phrase, "The amount is", at_s=question.start_s + 0.5)
        answer = await line.next_speech(10)
    assert (question.stopped, bot.messages) == (False, ["The amount is"])
    assert answer.start_s - question.end_s < 3


async def test_a_caller_who_goes_on_gets_one_answer_to_everything(agent, line, voices):
    line.thinking_s = 2
    async with agent(line, preset="eager") as bot:
        end_s = line.say(voices.turn, "Move some money.", at_s=0.5)
        end_s = line.say(voices.phrase, "The whole amount.", at_s=end_s + 1.5)
        answer = await line.next_speech(14)
    assert answer.start_s > end_s
    assert bot.messages == line.prompts[-1][1] == ["Move some money.", "The whole amount."]
    assert line.answered == [len(line.prompts) - 1]


async def test_a_turn_is_answered_when_its_sound_breaks_off(agent, line, voices):
    async with agent(line) as bot:
        await line.until(line.say(voices.phrase, "The amount is", at_s=0.5) - 0.1)
        bot.on_line = False
        await line.next_speech(5)
    assert bot.messages == ["The amount is"]


async def test_an_interruption_with_no_words_is_not_met_with_silence(agent, line, voices):
    async with agent(line) as bot:
        question = await asked(bot, line)
        end_s = line.say(voices.turn, at_s=question.start_s + 1)
        answer = await line.next_speech(12)
        await line.until(answer.start_s + 7)
    assert (question.stopped, len(line.speeches), len(line.prompts)) == (True, 2, 2)
    assert answer.start_s - end_s < 4


async def test_words_at_the_end_of_a_call_reach_the_context(agent, line, voices):
    async with agent(line, preset="dictation") as bot:
        await line.until(line.say(voices.phrase, "Four four two", at_s=0.5) + 0.6)
    assert bot.messages == ["Four four two"]


async def test_speculation_hides_the_language_models_time(agent, line, voices):
    line.thinking_s = 0.6
    async with agent(line, speculate=True, min_wait_s=1, likely_threshold=0) as bot:
        end_s = line.say(voices.turn, "Move some money.", at_s=0.5)
        answer = await line.next_speech()
        await line.until(answer.start_s + 1)
    entered_s = next(d.time_s for d in line.decisions if d.action == "enter")
    assert line.prompts[0][0] < end_s + 0.5
    assert -0.03 < answer.start_s - entered_s < 0.1
    assert [said for _, said in line.prompts] == [bot.messages] == [["Move some money."]]


@pytest.mark.parametrize("change", ["goes on", "is corrected"])
async def test_a_withdrawn_answer_is_never_heard(agent, line, voices, change):
    async with agent(line, speculate=True, min_wait_s=1.2, likely_threshold=0) as bot:
        end_s = line.say(voices.turn, at_s=0.5)
        line.transcribe("move some honey", end_s + 0.1, final=False)
        if change == "goes on":
            line.transcribe("Move some honey.", end_s + 0.3)
            line.say(voices.phrase, "Money, I mean.", at_s=end_s + 0.9)
        else:
            line.transcribe("Move some money.", end_s + 0.9)
        answer = await line.next_speech(12)
        await line.until(answer.start_s + 7)
    (index,) = line.answered
    assert line.prompts[0][1] == ["move some honey"]
    assert line.prompts[index][1] == bot.messages
    assert "money" in bot.messages[0].lower()


@pytest.mark.parametrize("pause_s", [0, 1.2])
async def test_a_request_for_the_floor_is_met_in_a_pause_or_at_its_bound(
    agent, line, voices, pause_s
):
    async with agent(line, mode="group") as bot:
        first_s = line.say(voices.turn, "Shall we move the money?", at_s=0.5)
        line.say(np.tile(voices.turn, 3), at_s=first_s + pause_s)
        await line.until(2)
        bot.turns.policy.request_floor(within_s=5)
        speech = await line.next_speech(6)
        await line.until(speech.start_s + 1.5)
    entry = next(decision for decision in line.decisions if decision.action == "enter")
    if pause_s:
        assert (entry.reason, first_s < entry.time_s < first_s + pause_s) == ("requested", True)
    else:
        assert entry.time_s <= 7.2
        assert speech.end_s - speech.start_s > 1.4
    assert line.prompts[-1][1] == bot.messages == ["Shall we move the money?"]
