"""What a `Call` asks its framework to do."""

from typing import NamedTuple

from floorcast.agents.transcripts import Transcript


class Open(NamedTuple):
    """Start the caller's turn."""

    interrupt: bool  # stop what the agent is saying or preparing
    expects_words: bool  # if it interrupts and none come, the agent may ask the caller to repeat


class Interrupt(NamedTuple):
    """Stop the agent, which began to speak within the caller's turn."""


class Speculate(NamedTuple):
    """Prepare an answer to this text, in place of any earlier one, and let none of it be heard."""

    text: str


class Withdraw(NamedTuple):
    """Drop the answer that `Speculate` began."""


class Close(NamedTuple):
    """End the caller's turn, and put these words in the context."""

    transcripts: tuple[Transcript, ...]
    answer: bool
    confirms: bool = False  # the answer is the one that `Speculate` began


class Answer(NamedTuple):
    """Put these words in the context, if there are any, and speak now. No turn ends."""

    transcripts: tuple[Transcript, ...]


Step = Open | Interrupt | Speculate | Withdraw | Close | Answer
