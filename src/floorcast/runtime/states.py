"""The states of a policy, and every way from one to another. docs/policy.md draws them."""

import enum


class State(enum.StrEnum):
    IDLE = enum.auto()  # nothing is owed
    LISTENING = enum.auto()  # others have the floor
    WAITING = enum.auto()  # they have paused, and are owed an answer
    PREPARING = enum.auto()  # the wearer has entered, and is not heard yet
    SPEAKING = enum.auto()
    STOPPING = enum.auto()  # the wearer has yielded, and may still be heard


class Event(enum.StrEnum):
    OTHERS_SPEAK = enum.auto()
    OTHERS_PAUSE = enum.auto()
    WEARER_SPEAKS = enum.auto()
    WEARER_STOPS = enum.auto()
    ENTER = enum.auto()
    YIELD = enum.auto()
    TIMEOUT = enum.auto()
    DEADLINE = enum.auto()  # of a request for the floor


TRANSITIONS: dict[State, dict[Event, State]] = {
    State.IDLE: {
        Event.WEARER_SPEAKS: State.SPEAKING,
        Event.OTHERS_SPEAK: State.LISTENING,
        Event.ENTER: State.PREPARING,
        Event.DEADLINE: State.PREPARING,
    },
    State.LISTENING: {
        Event.WEARER_SPEAKS: State.SPEAKING,
        Event.OTHERS_PAUSE: State.WAITING,
        Event.DEADLINE: State.PREPARING,
    },
    State.WAITING: {
        Event.WEARER_SPEAKS: State.SPEAKING,
        Event.OTHERS_SPEAK: State.LISTENING,
        Event.ENTER: State.PREPARING,
        Event.DEADLINE: State.PREPARING,
        Event.TIMEOUT: State.IDLE,
    },
    State.PREPARING: {
        Event.WEARER_SPEAKS: State.SPEAKING,
        Event.YIELD: State.LISTENING,
        Event.TIMEOUT: State.IDLE,
    },
    State.SPEAKING: {Event.WEARER_STOPS: State.IDLE, Event.YIELD: State.STOPPING},
    State.STOPPING: {Event.WEARER_STOPS: State.LISTENING, Event.TIMEOUT: State.SPEAKING},
}
