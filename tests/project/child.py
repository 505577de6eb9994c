"""A tool loop on `http.client` alone, which starts in a fraction of an SDK's time. It finds its provider as SDKs do."""

import http.client
import json
import os
import sys
from urllib.parse import urlsplit

TOOLS = [{"name": "scrape", "description": "Fetch a page.", "input_schema": {"type": "object"}}]


def send(messages, base_url=None, timeout=30, **options):
    url = urlsplit(base_url or os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(url.netloc, timeout=timeout)
    body = {"model": "claude-sonnet-4-6", "max_tokens": 100, "messages": messages, **options}
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
    connection.request("POST", f"{url.path}/v1/messages", json.dumps(body), headers)
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"{response.status}: {response.read().decode()}")
    return response


def ask(text, **options):
    return send([{"role": "user", "content": text}], **options)


def run(question="capital of France?", base_url=None):
    words = json.loads(os.environ.get("KNOBS", "{}")).get("page_words", 600)
    messages = [{"role": "user", "content": question}]
    while True:
        (part,) = json.load(send(messages, base_url, tools=TOOLS))["content"]
        if part["type"] == "text":
            return part["text"]
        result = {"type": "tool_result", "tool_use_id": part["id"], "content": "river " * words}
        messages += [{"role": "assistant", "content": [part]}, {"role": "user", "content": [result]}]


if __name__ == "__main__":
    if "--dotenv" in sys.argv:
        import dotenv

        dotenv.load_dotenv()
    if "--serve" in sys.argv:
        for line in sys.stdin:
            try:
                print(run(line.strip()), flush=True)
            except RuntimeError as error:
                print(error, flush=True)
    else:
        print(run())
