"""What the stand-in's model is asked, and what it answers."""

from dataclasses import dataclass, field


@dataclass
class Ask:
    model: str
    question: str  # the first user message
    turn: int  # how many times the model has spoken in this conversation
    tools: list[str]
    # (text, cache lifetime or None) in cache order; what the bill is counted from
    pieces: list[tuple[str, str | None]]
    stream: bool = False


@dataclass
class Answer:
    text: str = ""
    calls: list[tuple[str, dict]] = field(default_factory=list)
    cut_off: bool = False
    thinking_tokens: int = 0
    # To reproduce published figures, a script may dictate the bill.
    input_tokens: int | None = None
    output_tokens: int | None = None


def call(name, **arguments):
    return Answer(calls=[(name, arguments)])


def loop(steps=3):
    """Calls the first tool until the last step, then answers with the question in it."""

    def script(ask):
        if ask.tools and ask.turn < steps - 1:
            return call(ask.tools[0], url=f"https://example.test/page/{ask.turn + 1}")
        return Answer(f"The answer to '{ask.question[:80]}' is Paris.")

    return script
