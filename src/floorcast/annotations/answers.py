"""What a language model answers, and the label in it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from floorcast.annotations.table import UNPARSED
from floorcast.errors import FloorcastError

ANSWER_TOKENS = 8
REASONING_TOKENS = 4096
KEPT_CHARACTERS = 300
VERDICT = re.compile(r"\W*(?:answer\W*)?(yes|no(?! +\w)|unsure)\b(?!\s*/| or\b)", re.IGNORECASE)


class Answer(NamedTuple):
    text: str
    cut_off: bool = False  # by the limit on tokens

    @property
    def still_reasoning(self) -> bool:
        said = self.text.rpartition("</think>")[2]
        return self.cut_off and (not said.strip() or "<think>" in said)


Ask = Callable[[str, int], Answer]  # takes a prompt and the most tokens to answer with


class Asker:
    """Gets whole answers. With no limit given, a model that reasons is given room to."""

    def __init__(self, ask: Ask, max_tokens: int | None) -> None:
        self.ask = ask
        self.limits = [max_tokens] if max_tokens else [ANSWER_TOKENS, REASONING_TOKENS]

    def __call__(self, prompt: str) -> str:
        while (answer := self.ask(prompt, self.limits[0])).still_reasoning:
            if len(self.limits) == 1:
                raise FloorcastError(
                    f"the model had not answered after {self.limits[0]} tokens; "
                    "the same command resumes with a higher --max-tokens"
                )
            del self.limits[0]
        return answer.text


def parse_answer(answer: str) -> str:
    """The verdict must come first. "No one knows" and "yes or no" hold none."""
    verdict = VERDICT.match(answer.rpartition("</think>")[2])
    return verdict[1].lower() if verdict else UNPARSED


def printable(text: str) -> str:
    """The start of a model's or a server's words, fit for a cell or a terminal."""
    return "".join(c if c.isprintable() else " " for c in text[:KEPT_CHARACTERS]).strip()
