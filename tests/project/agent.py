"""A tool loop on the real SDKs, copied into each test project. The KNOBS variable stands for edits to its code."""

import itertools
import json
import os
import random
import time
import uuid

import anthropic
import openai

WORDS = (
    "the river city north market between council report people during early trade small bridge year old water "
    "school built after many local main road church century town name known large part public first area"
).split()
SCHEMA = {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}
MARK = {"type": "ephemeral"}
_ticks = itertools.count()


def knob(name, default=None):
    return json.loads(os.environ.get("KNOBS", "{}")).get(name, default)


def prose(words, seed):
    chosen = random.Random(seed).choices(WORDS, k=words)
    return " ".join(word + ".\n" * (at % 12 == 11) for at, word in enumerate(chosen, 0))


def instructions():
    text = f"You are a {knob('adjective', 'careful')} researcher. {prose(knob('system_words', 300), 'system')}"
    clock = f"It is {time.strftime('%H:%M:%S')}.{next(_ticks):06}. "
    return clock * bool(knob("clock")) + text + clock * bool(knob("clock_at_end"))


def scrape(question, url):
    fat = knob("fat_for") in (None, question) and url.endswith(knob("fat_page", ""))
    page = prose(knob("page_words", 600) if fat else knob("other_page_words", 600), url + question)
    return f"request {uuid.uuid4()}\n{page}\nfetched at {time.time()}" if knob("uuid") else page


def functions():
    extra = [(f"lookup_{n}", f"Look up a record. {prose(40, n)}") for n in range(knob("extra_tools", 0))]
    return [("scrape", "Fetch a page."), *extra]


class Conversation:
    """Builds each request and takes each reply, so that one loop serves every API, sync or async."""

    def __init__(self, question):
        self.question, self.answer, self.previous = question, None, None
        self.api, self.stream = knob("api", "anthropic"), knob("stream", False)
        self.history = [{"role": "user", "content": question}]

    def client(self, asynchronous):
        sdk = anthropic if self.api == "anthropic" else openai
        kind = getattr(sdk, "Async" * asynchronous + ("Anthropic" if sdk is anthropic else "OpenAI"))
        return kind(default_headers=knob("headers"), max_retries=knob("retries", 2))

    def endpoint(self, client):
        resource = (
            client.messages
            if self.api == "anthropic"
            else client.chat.completions
            if self.api == "chat"
            else client.responses
        )
        return resource.stream if self.stream else resource.create

    def request(self):
        keep = knob("keep_turns")
        history = (
            self.history if keep is None else self.history[:1] + self.history[max(1, len(self.history) - 2 * keep) :]
        )
        request = self._anthropic(history) if self.api == "anthropic" else self._openai(history)
        return (backwards(request) if knob("other_key_order") else request) | knob("extra", {})

    def _anthropic(self, history):
        mark = {"cache_control": MARK | knob("ttl", {})} if knob("cache") else {}
        if knob("cache") == "advancing":
            last = history[-1]["content"]
            *rest, end = [{"type": "text", "text": last}] if isinstance(last, str) else last
            history = [*history[:-1], {"role": "user", "content": [*rest, end | mark]}]
        return {
            "model": knob("model", "claude-sonnet-4-6"),
            "max_tokens": 1024,
            "system": [{"type": "text", "text": instructions()} | mark],
            "tools": [{"name": name, "description": text, "input_schema": SCHEMA} for name, text in functions()],
            "messages": history,
        } | ({"cache_control": MARK} if knob("cache") == "top" else {})

    def _openai(self, history):
        tools = [{"name": name, "description": text, "parameters": SCHEMA} for name, text in functions()]
        request = {"model": knob("model", "gpt-4.1-mini")}
        if self.api == "chat":
            usage = {"stream_options": {"include_usage": True}} if self.stream and knob("usage", True) else {}
            messages = [{"role": "system", "content": instructions()}, *history]
            return (
                request
                | usage
                | {"messages": messages, "tools": [{"type": "function", "function": tool} for tool in tools]}
            )
        request |= {"instructions": instructions(), "tools": [{"type": "function", **tool} for tool in tools]}
        held = knob("held") and self.previous
        return request | ({"input": history[-1:], "previous_response_id": held} if held else {"input": history})

    def take(self, reply):
        if self.api == "anthropic":
            calls = [part for part in reply.content if part.type == "tool_use"]
            said = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.input} for c in calls]
            results = [
                {"type": "tool_result", "tool_use_id": c.id, "content": scrape(self.question, c.input["url"])}
                for c in calls
            ]
            self.history += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]
            self.answer = None if calls else reply.content[0].text
        elif self.api == "chat":
            message = reply.choices[0].message
            calls = message.tool_calls or []
            said = [
                {
                    "id": c.id,
                    "type": "function",
                    "function": {"name": c.function.name, "arguments": c.function.arguments},
                }
                for c in calls
            ]
            self.history.append({"role": "assistant", "tool_calls": said})
            self.history += [{"role": "tool", "tool_call_id": c.id, "content": self._run(c.function)} for c in calls]
            self.answer = None if calls else message.content
        else:
            calls, self.previous = [item for item in reply.output if item.type == "function_call"], reply.id
            self.history += [
                {"type": "function_call", "call_id": c.call_id, "name": c.name, "arguments": c.arguments} for c in calls
            ]
            self.history += [
                {"type": "function_call_output", "call_id": c.call_id, "output": self._run(c)} for c in calls
            ]
            self.answer = None if calls else reply.output_text

    def _run(self, call):
        return scrape(self.question, json.loads(call.arguments)["url"])

    def final(self, stream):
        name = {"anthropic": "message", "chat": "completion", "responses": "response"}[self.api]
        return getattr(stream, f"get_final_{name}")()


def backwards(value):
    if isinstance(value, dict):
        return {name: backwards(value[name]) for name in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


def research(question="capital of France?", client=None):
    talk = Conversation(question)
    own = None if client else talk.client(asynchronous=False)
    send = talk.endpoint(client or own)
    try:
        for _ in range(knob("cap", 1000)):
            if talk.stream:
                with send(**talk.request()) as stream:
                    talk.take(talk.final(stream))
            else:
                talk.take(send(**talk.request()))
            if talk.answer:
                break
    finally:
        if own:
            own.close()
    return talk.answer


async def research_async(question="capital of France?", client=None):
    talk = Conversation(question)
    own = None if client else talk.client(asynchronous=True)
    send = talk.endpoint(client or own)
    try:
        while not talk.answer:
            if talk.stream:
                async with send(**talk.request()) as stream:
                    talk.take(await talk.final(stream))
            else:
                talk.take(await send(**talk.request()))
    finally:
        if own:
            await own.close()
    return talk.answer


def ask(text, **options):
    """One call with no tools."""
    with anthropic.Anthropic(**options) as client:
        reply = client.messages.create(
            model=knob("model", "claude-sonnet-4-6"), max_tokens=100, messages=[{"role": "user", "content": text}]
        )
    return reply.content[0].text
