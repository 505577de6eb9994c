"""A research agent on the anthropic SDK. It knows nothing of pytest-agentcost."""

import os

import anthropic

SYSTEM = "You are a research assistant. Scrape the pages you need, then answer in one sentence."
TOOLS = [
    {
        "name": "scrape",
        "description": "Fetch a web page and return its main text.",
        "input_schema": {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]},
    }
]


def scrape(url):
    """Made-up pages, so that the example needs no network."""
    article = "".join(
        f"Paris is the capital of France. District {n} lies {n % 7 + 1} km from the Seine.\n" for n in range(60)
    )
    if os.environ.get("EXAMPLE_REGRESSION"):
        # The regression: someone stops stripping the page's navigation.
        return article + "".join(
            f'<li class="nav-item"><a href="{url}/related/{n}">Related {n}</a></li>\n' for n in range(200)
        )
    return article


def research(question, client=None, page_limit=None):
    client = client or anthropic.Anthropic()
    messages = [{"role": "user", "content": question}]
    while True:
        reply = client.messages.create(
            model="claude-sonnet-4-6", max_tokens=1024, system=SYSTEM, tools=TOOLS, messages=messages
        )
        calls = [part for part in reply.content if part.type == "tool_use"]
        if not calls:
            return reply.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": scrape(**call.input)[:page_limit]}
            for call in calls
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
