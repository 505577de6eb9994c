"""Ways of giving up on a slow model. Each returns who answered."""

import asyncio
import concurrent.futures
import contextlib
import os
import queue
import signal
import threading

import anthropic
import anyio
from agent import knob, prose

SLOW, QUICK = "claude-opus-4-6", "claude-haiku-4-5"


def deadline():
    return knob("deadline", 0.2)


def request(model):
    words = knob("slow_words" if model == SLOW else "quick_words", knob("words", 100))
    return {"model": model, "max_tokens": 50, "messages": [{"role": "user", "content": prose(words, 1)}]}


def ask(model, **options):
    with anthropic.Anthropic(**options) as client:
        return client.messages.create(**request(model)).model


def run(way):
    """The client is made ahead, as that alone can take as long as a deadline here."""
    client = anthropic.AsyncAnthropic()

    async def main():
        async with client:
            return await way(client)

    return anyio.run(main, backend=knob("backend", "asyncio"))


async def send(client, model, after=0):
    await anyio.sleep(after)
    return (await client.messages.create(**request(model))).model


async def stream(client, model, pause=0):
    async with client.messages.stream(**request(model)) as events:
        async for _ in events:
            await asyncio.sleep(pause)
    return model


async def wait_for(client):
    try:
        return await asyncio.wait_for(send(client, SLOW), deadline())
    except TimeoutError:
        return await send(client, QUICK)


async def stream_under_timeout(client):
    try:
        async with asyncio.timeout(deadline()):
            return await stream(client, SLOW, knob("pause", 0))
    except TimeoutError:
        return await send(client, QUICK)


async def cancel_scope(client):
    with anyio.move_on_after(deadline()):
        return await send(client, SLOW)
    return await send(client, QUICK)


async def race(client):
    first, second = knob("order", [SLOW, QUICK])
    tasks = [asyncio.create_task(send(client, first)), asyncio.create_task(send(client, second, knob("hedge", 0)))]
    (winner,), (loser,) = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    if knob("cancel", True):
        loser.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await loser
    return winner.result()


async def shielded(client):
    task = asyncio.create_task(send(client, SLOW))
    try:
        return await asyncio.wait_for(asyncio.shield(task), deadline())
    except TimeoutError:
        await task
        return await send(client, QUICK)


async def sdk_timeout_async(client):
    try:
        return await send(client.with_options(timeout=deadline(), max_retries=knob("retries", 0)), SLOW)
    except anthropic.APITimeoutError:
        return await send(client, QUICK)


async def with_aiohttp(client):
    import aiohttp

    timeout = aiohttp.ClientTimeout(**{knob("limit", "total"): deadline()})
    url, body = os.environ["SERVER"] + "/v1/messages", request(SLOW) | {"stream": True}
    try:
        async with aiohttp.ClientSession(timeout=timeout) as session, session.post(url, json=body) as reply:
            await reply.read()
            return SLOW
    except TimeoutError:
        return await send(client, QUICK)


def sdk_timeout():
    try:
        return ask(SLOW, timeout=deadline(), max_retries=knob("retries", 0))
    except anthropic.APITimeoutError:
        return ask(QUICK)


def with_requests():
    import requests

    try:
        return requests.post(os.environ["SERVER"] + "/v1/messages", json=request(SLOW), timeout=deadline()).json()
    except requests.Timeout:
        return ask(QUICK)


def abandoned_job():
    pool, client = concurrent.futures.ThreadPoolExecutor(), anthropic.Anthropic()
    try:
        return pool.submit(client.messages.create, **request(SLOW)).result(timeout=deadline()).model
    except TimeoutError:
        pool.shutdown(wait=knob("join", True))
        return ask(QUICK)


def abandoned_thread():
    thread = threading.Thread(target=anthropic.Anthropic().messages.create, kwargs=request(SLOW), daemon=True)
    thread.start()
    thread.join(deadline())
    return ask(QUICK) if thread.is_alive() else SLOW


def through_a_queue():
    answers = queue.Queue()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(lambda: answers.put(ask(SLOW)))
        try:
            return answers.get(timeout=deadline())
        except queue.Empty:
            return ask(QUICK)


def as_completed():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        try:
            return next(concurrent.futures.as_completed([pool.submit(ask, SLOW)], deadline())).result()
        except TimeoutError:
            return ask(QUICK)


class Late(BaseException):
    pass


def under_an_alarm():
    def interrupt(*_):
        raise Late

    client, before = anthropic.Anthropic(), signal.signal(signal.SIGALRM, interrupt)
    create = client.messages.create
    signal.setitimer(signal.ITIMER_REAL, deadline() or 0)
    try:
        return create(**request(SLOW)).model
    except Late:
        return ask(QUICK)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
