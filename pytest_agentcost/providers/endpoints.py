"""Provider endpoints that are not steps of a run: embeddings, other paid generation, stored input, retrievals."""

import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from ..core import jsontext
from ..core.exchange import Exchange, host_of
from .adapter import Json

_EMBEDDING = re.compile(
    r"/embed(dings?)?$|:(batchE|e)mbedContents?$|embed[^/]*(/invoke|:predict)$|/rerank$", re.IGNORECASE
)
_OPENAI_ROOT = r"(/v1|/openai(/deployments/[^/]+)?)"  # Azure's older paths have no version
_GOOGLE_ROOT = r"/v\d\w*(/projects/[^/]+/locations/[^/]+)?"
_NO_JSON = r"^\{\}$"  # a form, or nothing
# Paid generation in formats that no adapter reads. An application may have such a path of its own, so away from
# a provider's host the body must also match each of the patterns beside it.
_OTHER_GENERATION: dict[str, tuple[str, ...]] = {
    # Anthropic
    r"/v1/messages/batches": (),
    r"/v1/complete": ('"prompt":',),
    r"/v1/(sessions|deployments)": ('"agent":', '"environment_id":'),
    r"/v1/sessions/[^/]+/events": (r'"type":"(user|system)\.(message|\w*tool_\w+|define_outcome)"',),
    r"/v1/deployments/[^/]+/(run|unpause)": (_NO_JSON,),
    r"/v1/dreams": ('"model":',),
    # OpenAI, Azure and compatible hosts
    r"/threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?": (),
    rf"{_OPENAI_ROOT}/(images/(generations|edits|variations)|audio/(speech|transcriptions|translations))": (),
    r"/(images/generations|audio/speech|decisions|fine_tuning/jobs)": ('"model":',),
    rf"{_OPENAI_ROOT}/(videos(/(edits|extensions|[^/]+/remix))?|video/generations/jobs)": (f'"prompt":|{_NO_JSON}',),
    r"/batches|/v1/batch/jobs": ('"(input_file_id|input_files|input_blob)":', '"endpoint":'),
    rf"{_OPENAI_ROOT}/agents/sessions(/[^/]+/events)?": ('"(agent|agent_id|environment|input|events)":',),
    rf"{_OPENAI_ROOT}/agents/automations": ('"target":',),
    rf"{_OPENAI_ROOT}/agents/automations/[^/]+/(invocations|resume)": (),
    rf"{_OPENAI_ROOT}/evals/[^/]+/runs": ('"data_source":',),
    r"/fine_tuning/(alpha/graders/run|jobs/[^/]+/resume)": (),
    rf"{_OPENAI_ROOT}/realtime/calls(/[^/]+/accept)?": (),
    rf"{_OPENAI_ROOT}/live/sessions(/[^/]+/(accept|fork))?": ('"(model|sdp)":',),
    # Gemini and Vertex
    rf"{_GOOGLE_ROOT}/interactions": ('"(model|agent)":',),
    rf"{_GOOGLE_ROOT}/triggers": ('"interaction":',),
    rf"{_GOOGLE_ROOT}/triggers/[^/]+/executions": (_NO_JSON,),
    r"/models/(?!count-tokens)[^/]+:(predict|predictLongRunning|batchGenerateContent|(stream)?[rR]awPredict)": (),
    r"/locations/[^/]+/endpoints/[^/]+:(predict|(stream)?[rR]awPredict)": (),
    r"/(batchPredictionJobs|tuningJobs|tunedModels|reasoningEngines/[^/]+:(query|streamQuery))": (),
    # Bedrock
    r"/model/.+/invoke(-with-(response|bidirectional)-stream)?|/async-invoke|/agents/.+/sessions/.+/text": (),
    r"/(retrieveAndGenerate(Stream)?|agenticRetrieveStream)": (),
    r"/(model-invocation-job|model-customization-jobs|advanced-prompt-optimization-jobs)": (),
    r"^/agents/[^/]+": ('"foundationModel":',),
    r"/flows/[^/]+/aliases/[^/]+(/executions)?": ('"nodeName":',),
    r"^/generateQuery": ('"queryGenerationInput":',),
    r"^/optimize-prompt": ('"targetModelId":',),
    r"^/evaluation-jobs": ('"evaluationConfig":',),
    r"^/runtimes/arn:.+/invocations|^/harnesses/invoke": (),
    r"^/(runtimes/.+/invocations|evaluations/(evaluate/.+|batch-evaluate)|datasets/[^/]+/generations)": ("arn:aws",),
}
# Not Bedrock's hosts for managing agents, whose free calls have the paths of paid ones.
_PROVIDER_HOST = re.compile(
    r"(^|\.)(api\.(openai|anthropic|groq)\.com|api\.(mistral|x|together)\.ai|api\.together\.xyz|openrouter\.ai)$"
    r"|\.(openai|services\.ai|cognitiveservices)\.azure\.com$"
    r"|(aiplatform(\.\w+\.rep)?|generativelanguage|claude)\.googleapis\.com$"
    r"|(^|\.)(bedrock(-runtime|-agent-runtime|-agentcore|-mantle)?(-fips)?|aws-external-anthropic)"
    r"\.[\w.-]+\.(amazonaws\.com|api\.aws)$"
)
# Charged by the use, like embeddings, but no model writes anything.
_PAID_TOOLS = re.compile(
    r":asyncBatchEmbedContent$|/guardrail/.+/apply$|/guardrail-checks/invoke$"
    r"|/knowledgebases/[^/]+/retrieve$|/vector_stores/[^/]+/search$|^/web-search/[^/]+/invoke$"
)
_STORED_INPUT = re.compile(r"/cachedContents$|/v1/conversations(/conv_[^/]+/items)?$")
_KEPT_THINGS = re.compile(
    r"/(v1\w*|openai)/(files|uploads|vector_stores|assistants|threads|conversations|containers|cachedContents"
    r"|fileSearchStores)\b"
)
_RETRIEVAL = re.compile(r"/responses/([^/]+)(/cancel)?$")
_FREE = re.compile(
    r"/(count[-_]tokens|input_tokens|moderations|tokenize)$|:(count|compute)Tokens$"
    r"|/(v1\w*|openai)/((agents|assistants)(/[^/]+)?|realtime/(transcription_)?sessions)$"  # these only keep settings
)
_GENERATION_INPUTS = {"messages", "prompt", "input", "inputs", "contents", "message", "text", "texts", "query"}
_OUTPUT_COUNT = re.compile(
    rb'"(output_tokens|completion_tokens|eval_count|generation_token_count|total_output_tokens)"\s*:\s*[1-9]'
)


@lru_cache(maxsize=1024)
def path_of(url: str) -> str:
    return re.sub("//+", "/", unquote(urlsplit(url).path)).rstrip("/")


def is_provider_host(host: str) -> bool:
    return bool(_PROVIDER_HOST.search(host))


def is_embedding_path(path: str) -> bool:
    return bool(_EMBEDDING.search(path))


def is_embedding(exchange: Exchange) -> bool:
    return exchange.method == "POST" and is_embedding_path(path_of(exchange.url))


def retrieved_id(url: str) -> str:
    """The id of the background response that this request fetches or cancels, if it does."""
    found = _RETRIEVAL.search(path_of(url))
    return found[1] if found else ""


def may_charge(path: str, body: Json, host: str = "") -> bool:
    """Whether a provider may charge for a POST that no adapter reads."""
    if any(paid.search(path) for paid in (_EMBEDDING, _PAID_TOOLS, _STORED_INPUT)) or _generates(path, body, host):
        return True
    return "model" in body and not _FREE.search(path) and not _GENERATION_INPUTS.isdisjoint(body)


def keeps_things(url: str) -> bool:
    """Whether it is where a provider keeps files, indexes or conversations for later calls."""
    return bool(_KEPT_THINGS.search(path_of(url)))


def is_providers(url: str) -> bool:
    return bool(_PROVIDER_HOST.search(host_of(url))) or keeps_things(url)


def is_upload(exchange: Exchange) -> bool:
    return exchange.method == "POST" and bool(re.search(r"/(files|uploads)(/|$)", path_of(exchange.url)))


def stores_input(exchange: Exchange) -> bool:
    """Whether the provider keeps this request's content, to bill it as the input of later calls."""
    return exchange.method == "POST" and bool(_STORED_INPUT.search(path_of(exchange.url)))


def is_other_generation(exchange: Exchange) -> bool:
    """Whether traffic that no adapter reads was a paid generation call all the same."""
    if exchange.method != "POST" or not exchange.ok or is_embedding(exchange):
        return False
    path, body = path_of(exchange.url), exchange.request if isinstance(exchange.request, dict) else {}
    if _generates(path, body, exchange.host):
        return True
    return "model" in body and not _FREE.search(path) and bool(_OUTPUT_COUNT.search(exchange.body))


def _generates(path: str, body: Json, host: str) -> bool:
    candidates = _signs_for(path)
    if not candidates:
        return False
    if _PROVIDER_HOST.search(host):
        return True
    text = jsontext.dump(body).decode()
    return any(all(re.search(sign, text) for sign in signs) for signs in candidates)


@lru_cache(maxsize=1024)
def _signs_for(path: str) -> list[tuple[str, ...]]:
    return [signs for pattern, signs in _OTHER_GENERATION.items() if re.search(f"(?:{pattern})$", path)]
