"""Embeddings are priced, though they are no steps."""

import json
import random
import struct

import pytest
import yaml

from pytest_agentcost.cassette import format as cassette_format
from pytest_agentcost.core.exchange import Exchange

from .harness import agentcost

INDEX = """
    import openai, uuid

    def embed(texts):
        with openai.OpenAI() as client:
            reply = client.embeddings.create(
                model=knob("embedder", "text-embedding-3-small"), input=texts, **knob("options", {})
            )
        assert [item.index for item in reply.data] == list(range(len(texts)))
        return [item.embedding for item in reply.data]

    def documents():
        stamp = f"{uuid.uuid4()} " * knob("stamped", 0)
        return [f"{stamp}page {n}: {prose(knob('words', 200), n)}" for n in knob("pages", range(knob("count", 5)))]

    @pytest.mark.token_budget(**knob("limits", {}))
    def test_it(agent_run):
        texts, size = documents(), knob("batch", 1000)
        vectors = [vector for at in range(0, len(texts), size) for vector in embed(texts[at : at + size])]
        with open("vectors.json", "w") as file:
            json.dump(dict(zip(texts, vectors, strict=True)), file)
        if knob("chat"):
            research()
"""


@pytest.fixture
def index(project):
    project.write(INDEX)
    return project


def vectors(project):
    return json.loads((project.path / "vectors.json").read_text())


def test_they_are_in_the_cost_and_not_among_the_steps(index):
    index.record(chat=True).passes()
    run, (tokens,) = index.run(chat=True).passes().run, index.provider.embedded
    assert (len(run["steps"]), run["embedding_tokens"]) == (3, tokens)
    assert run["input_tokens"] == sum(bill.input for bill in index.provider.bills)
    assert run["cost"] == pytest.approx(sum(step["cost"] for step in run["steps"]) + tokens * 0.02e-6)
    assert f"embeddings: {tokens:,} tokens" in agentcost("show", index.cassette).out


@pytest.mark.parametrize("batch", [1, 1000])
def test_more_documents_need_a_recording(index, batch):
    index.knobs = {"batch": batch, "chat": True, "words": 20}
    index.record().passes()
    index.run(count=40).fails("40 inputs are now embedded, where the recording has vectors for 5", "needs_recording")


def test_longer_documents_are_priced_as_the_provider_would(index):
    index.record().passes()
    measured = index.run(words=400).fails("cost grew", "text embedded with text-embedding-3-small").run
    index.record("--agentcost-update", words=400).passes()
    assert measured["embedding_tokens"] == pytest.approx(index.provider.embedded[-1], rel=0.02)


def test_each_document_gets_its_own_vector_in_any_order_and_batch(index):
    index.record(batch=2).passes()
    recorded = vectors(index)
    index.run(pages=[4, 2, 0, 1, 3], batch=3).passes().says("no change")
    assert vectors(index) == recorded
    index.run(pages=[3, 1]).passes()
    assert vectors(index).items() <= recorded.items()


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"embedder": "text-embedding-3-large"}, "embedding model changed"),
        ({"embedder": "house-embedder"}, "no known price for house-embedder"),
        ({"options": {"dimensions": 8}}, "dimensions went from the default to 8"),
        ({"pages": [0, 1, 2, 3, 4] * 2, "batch": 5}, "cost grew +100.0%"),
        ({"limits": {"max_cost": 1e-6}}, "over max_cost"),
    ],
)
def test_other_edits(index, edit, said):
    index.record().passes()
    index.run(**edit).fails(said)


def test_an_edited_input_gets_the_vector_of_its_own_old_text_and_another_text_needs_a_recording(index):
    index.write(INDEX.replace("documents(), knob", "knob('texts'), knob"))
    texts = ["refund within thirty days", "shipping by boat is slow", "the kettle has a warranty"]
    index.record(texts=texts, batch=1).passes()
    recorded = vectors(index)
    index.run(texts=[f"passage: {text}" for text in texts[:0:-1]], batch=1).passes()
    assert vectors(index) == {f"passage: {text}": recorded[text] for text in texts[1:]}
    index.run(texts=["how to reset a password", *texts[1:]], batch=1).fails("1 input to embed changed too much")


def test_ids_are_no_change(index):
    index.knobs = {"stamped": 1}
    index.record().passes()
    assert index.run().passes().says("no change").run["stale"] == []


def test_a_ceiling_refuses_one_before_it_is_sent(index):
    index.record(limits={"max_cost": 1e-5}, batch=1).fails("an embedding call was refused before it was sent")
    assert 0 < sum(index.provider.embedded) * 0.02e-6 <= 1e-5


def test_with_no_price_the_tokens_and_the_rest_of_the_cost_still_drift(index):
    index.knobs = {"embedder": "house-embedder", "chat": True}
    assert index.record().passes().says("no known price for house-embedder").run["cost"] is None
    index.run(words=400).fails("the text embedded grew")
    index.run(model="claude-opus-4-6").fails("model changed")


def test_an_entry_of_the_first_release_which_left_them_out_still_holds(index):
    index.knobs = {"chat": True, "embedder": "text-embedding-3-large", "words": 8000}
    run = index.record().passes().run
    data = yaml.safe_load(index.baseline.read_bytes())
    (entry,) = data["tests"].values()
    del entry["embeddings"], entry["steady_cost"], entry["rates"]["text-embedding-3-large"]
    entry["cost"] -= run["embedding_cost"]
    index.baseline.write_text(yaml.safe_dump(data))
    index.run().passes().says("no change")


TEXT = "a page of text " * 50
LAYOUTS = {
    "gemini": (
        "https://generativelanguage.googleapis.com/v1beta/models/gemini-embedding-001:batchEmbedContents",
        lambda texts: {"requests": [{"model": "models/x", "content": {"parts": [{"text": text}]}} for text in texts]},
        {"embeddings": [{"values": [0.25]}, {"values": [0.5]}]},
        200 * 2 * 0.15,
    ),
    "vertex": (
        "https://aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/google/models/gemini-embedding-001:predict",
        lambda texts: {"instances": [{"content": text} for text in texts]},
        {"predictions": [{"embeddings": {"values": [x], "statistics": {"token_count": 210}}} for x in (0.25, 0.5)]},
        420 * 0.15,
    ),
    "cohere": (
        "https://api.cohere.ai/v2/embed",
        lambda texts: {"model": "embed-v4.0", "texts": texts},
        {"embeddings": {"float": [[0.25], [0.5]]}, "meta": {"billed_units": {"input_tokens": 400}}},
        400 * 0.12,
    ),
    "titan": (
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.titan-embed-text-v2%3A0/invoke",
        lambda texts: {"inputText": texts[-1]},
        {"embedding": [0.5], "inputTextTokenCount": 200},
        200 * 0.02,
    ),
    "token ids": (
        "https://api.openai.com/v1/embeddings",
        lambda texts: {"model": "text-embedding-3-small", "input": [[len(word) for word in t.split()] for t in texts]},
        {"data": [{"embedding": [0.25]}, {"embedding": [0.5]}], "usage": {"total_tokens": 402}},
        402 * 0.02,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts(project, layout):
    url, request, reply, microdollars = LAYOUTS[layout]
    recorded = Exchange("POST", url, request([f"a {TEXT}", f"the {TEXT}"]), status=200, body=json.dumps(reply).encode())
    project.cassette.parent.mkdir(parents=True)
    project.cassette.write_bytes(cassette_format.dump(cassette_format.Cassette([recorded])))
    project.budget(
        "", f"import requests\ntext = requests.post({url!r}, json=knob('sent')).text\nassert knob('lacks') not in text"
    )
    cost = project.run(sent=recorded.request, lacks="?").passes().run["cost"]
    assert cost == pytest.approx(microdollars / 1e6, rel=0.02)
    project.run(sent=request([f"the {TEXT}"]), lacks="0.25").passes()
    project.run(sent=request([f"a {TEXT}", TEXT * 3]), lacks="?").fails("cost grew")


@pytest.mark.parametrize(("digits", "most"), [("", 0.3), (".8g", 0.45)])
def test_vectors_are_packed_and_lose_nothing(tmp_path, digits, most):
    draw = random.Random(1)
    values = struct.unpack("1536f", struct.pack("1536f", *(draw.gauss(0, 0.03) for _ in range(1536))))
    reply = {"data": [{"embedding": [float(format(value, digits)) for value in values]}]}
    body = json.dumps(reply, indent=2).encode()
    calls = [Exchange("POST", "https://api.openai.com/v1/embeddings", status=200, body=body) for _ in range(2)]
    (path := tmp_path / "cassette.yaml").write_bytes(cassette_format.dump(cassette_format.Cassette(calls)))
    assert path.stat().st_size < len(body) * most
    assert [json.loads(exchange.body) for exchange in cassette_format.load(path).exchanges] == [reply, reply]
