"""The variables that tell each SDK where its provider is, and the hosts that providers have."""

from collections.abc import Mapping

from . import endpoints

# Every SDK that reads one of these goes to the same place without it.
_DEFAULTS = {
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com/",
    "GROQ_BASE_URL": "https://api.groq.com",
    "MISTRAL_API_BASE": "https://api.mistral.ai/v1",
    "OPENROUTER_API_BASE": "https://openrouter.ai/api/v1",
    "CEREBRAS_API_BASE": "https://api.cerebras.ai/v1",
    "TOGETHER_AI_API_BASE": "https://api.together.ai/v1",
}
# A default would win over these: in LiteLLM, in Node's AzureOpenAI, and over the address in an Anthropic profile.
_OVERRULED = {
    "OPENAI_BASE_URL": ("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT", "OPENAI_API_VERSION"),
    "ANTHROPIC_BASE_URL": ("ANTHROPIC_PROFILE",),
}
# Setting one of these would choose a provider, or its readers disagree on the default.
# Bedrock's are in neither list, as its signatures cover the host.
_WITHOUT_DEFAULT = (
    *("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"),
    *("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE"),
    *("GROQ_API_BASE", "DEEPSEEK_API_BASE", "XAI_API_BASE", "FIREWORKS_API_BASE", "PERPLEXITY_API_BASE"),
    *("CO_BASE_URL", "OLLAMA_BASE_URL", "VLLM_BASE_URL"),
)
VARIABLES = (*_DEFAULTS, *_WITHOUT_DEFAULT)
# Telemetry that goes to the provider's own host whatever the base URL. Encrypted, it looks like a model call.
TELEMETRY_OFF = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "OPENAI_AGENTS_DISABLE_TRACING": "1"}

_OTHER_HOSTS = (
    *("api.deepseek.com", "api.cerebras.ai", "api.fireworks.ai", "api.perplexity.ai"),
    *("api.cohere.com", "api.cohere.ai"),
)
_SAMPLE_HOSTS = (
    *("api.anthropic.com", "api.openai.com", "resource.openai.azure.com", "generativelanguage.googleapis.com"),
    *("bedrock-runtime.us-east-1.amazonaws.com", "api.groq.com", "api.mistral.ai", "api.x.ai", *_OTHER_HOSTS),
)


def in_effect(environment: Mapping[str, str]) -> dict[str, str]:
    """Each variable that can be pointed elsewhere without changing what its readers do, and where it leads now."""
    given = {name: environment[name] for name in VARIABLES if name in environment}
    defaults = {name: url for name, url in _DEFAULTS.items() if not any(map(environment.get, _OVERRULED.get(name, ())))}
    return {name: url for name, url in (defaults | given).items() if url.startswith(("http://", "https://"))}


def is_provider_host(host: str) -> bool:
    return host in _OTHER_HOSTS or endpoints.is_provider_host(host)


def covers_a_provider(domain: str) -> bool:
    return is_provider_host(domain) or any(f".{host}".endswith(f".{domain}") for host in _SAMPLE_HOSTS)
