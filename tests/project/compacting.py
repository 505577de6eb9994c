"""An agent that has its history summarised once it is long, in each of the ways that agents do."""

import json

import anthropic
from agent import Conversation, knob, prose

ASK = "Summarise our work so far, so that it can be carried on from your summary alone."


def is_due(talk, reply):
    if knob("over_tokens"):
        return reply.usage.input_tokens > knob("over_tokens")
    return len(talk.history) > knob("over_messages", 1000)


def summary_of(talk, client):
    request, ask = talk.request(), {"role": "user", "content": ASK}
    pasted = [{"role": "user", "content": f"{json.dumps(talk.history)}\n{ASK}"}]
    if knob("style") == "same request":
        request["messages"] = [*talk.history, ask]
    elif knob("style") == "same agent":
        request["messages"] = pasted
    else:
        messages = [*talk.history, ask] if knob("style") == "as messages" else pasted
        request = {"model": request["model"], "max_tokens": 500, "system": "You summarise.", "messages": messages}
    return "".join(part.text for part in client.messages.create(**request).content if part.type == "text")


def compacting_research():
    talk = Conversation("capital of France?")
    with anthropic.Anthropic() as client:
        for _ in range(knob("cap", 100)):
            talk.take(reply := client.messages.create(**talk.request()))
            if talk.answer:
                return
            if is_due(talk, reply):
                opening = f"{talk.question}\n<summary>{summary_of(talk, client)}</summary>"
                kept = talk.history[len(talk.history) - 2 * knob("kept_turns", 0) :]
                talk.history = [{"role": "user", "content": opening}, *kept]


def chat():
    """With no instructions but its summary, and a second opinion on a summary of it all at the end."""
    history, system = [], {}
    with anthropic.Anthropic() as client:

        def reply_to(text, messages, **system):
            messages = [*messages, {"role": "user", "content": text}]
            reply = client.messages.create(model="claude-sonnet-4-6", max_tokens=500, messages=messages, **system)
            return [*messages, {"role": "assistant", "content": reply.content[0].text}]

        for turn in range(knob("turns", 7)):
            question = prose(knob("question_words", 20), f"{turn}{knob('topic', '')}")
            history = reply_to(question, history[-2 * knob("window", 100) :], **system)
            if len(history) > knob("over_messages", 1000):
                system, history = {"system": f"Said so far: {reply_to(ASK, history)[-1]['content']}"}, []
        if knob("judged"):
            reply_to(f"Is this polite? {reply_to(ASK, history)[-1]['content']}", [])
