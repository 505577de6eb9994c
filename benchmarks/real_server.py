"""Records against a model server that we did not write, enlarges the prompt, and compares offline with live.

transformers serve --host 127.0.0.1 --port 8000 --device cpu
python benchmarks/real_server.py http://127.0.0.1:8000/v1 HuggingFaceTB/SmolLM2-135M-Instruct
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TEST = """
import inspect, json, os, pydoc_data.topics, textwrap, openai, pytest

TEXTS = {
    "prose": pydoc_data.topics.topics["objects"] + pydoc_data.topics.topics["execmodel"],
    "code": inspect.getsource(textwrap),
    "json": json.dumps([{"id": n * 7919, "price": n * 3.17, "name": f"item {n}"} for n in range(200)]),
}

@pytest.mark.token_budget(max_drift=None)
@pytest.mark.parametrize("api", ["chat", "stream", "responses"])
@pytest.mark.parametrize("kind", TEXTS)
def test_it(kind, api):
    client, model = openai.OpenAI(base_url=os.environ["URL"], api_key="none"), os.environ["MODEL"]
    messages = [{"role": "system", "content": "Answer briefly."}]
    for question in ("Say hello.", "What is this about?\\n" + TEXTS[kind][: int(os.environ["SIZE"])]):
        messages.append({"role": "user", "content": question})
        request = {"model": model, "messages": messages, "max_tokens": 12, "temperature": 0}
        if api == "responses":
            answer = client.responses.create(model=model, input=messages, max_output_tokens=12, temperature=0).output_text
        elif api == "stream":
            chunks = client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
            answer = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
        else:
            answer = client.chat.completions.create(**request).choices[0].message.content
        messages.append({"role": "assistant", "content": answer})
"""


def run(folder, url, model, size, *flags):
    command = [sys.executable, "-m", "pytest", "-q", "--agentcost-report=out.json", *flags]
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"URL": url, "MODEL": model, "SIZE": str(size)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stdout[-6000:])
    return {run["id"].partition("[")[2][:-1]: run for run in json.loads((folder / "out.json").read_text())["runs"]}


def main(url, model):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "test_it.py").write_text(TEST)
        (folder / "pytest.ini").write_text("[pytest]")
        recorded = run(folder, url, model, 1000, "--record-cassettes")
        unchanged, offline = (run(folder, url, model, size) for size in (1000, 5000))
        live = run(folder, url, model, 5000, "--agentcost-live")
    for name in recorded:
        assert unchanged[name]["steps"] == recorded[name]["steps"]
        was, ours, theirs = (runs[name]["input_tokens"] for runs in (recorded, offline, live))
        source = "our estimate" if live[name]["estimated"] else "the server"
        print(f"{name:16} recorded {was:5,}   offline {ours:5,}   {source} {theirs:5,}   {ours / theirs - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
