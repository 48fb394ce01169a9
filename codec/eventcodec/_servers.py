"""Who answers a request, where one API has many servers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

# Bedrock adds it to a model's own events. SDKs and proxies leave it in, whatever API they speak.
GUARDRAIL = "amazon-bedrock-guardrailAction"

_HOSTS = {
    "openai": r"(.+\.)?api\.openai\.com",
    "chatgpt": r"chatgpt\.com",
    "azure": r".+\.(openai|cognitiveservices|services\.ai|inference\.ai|models\.ai)\.azure\.\w+",
    "bedrock": r"(.+\.)?bedrock-(mantle|runtime)(-fips)?\..+\.(aws|amazonaws\.com)",
    "google": r"generativelanguage\.googleapis\.com",
    "vertex": r"([\w-]+-)?aiplatform(\.[\w.]+)?\.googleapis\.com",
    "openrouter": r"(.+\.)?openrouter\.ai",
    "vercel-gateway": r"ai-gateway\.vercel\.sh",
    "alibaba": r"dashscope[\w-]*\.aliyuncs\.com",
    "avian": r"api\.avian\.io",
    "baseten": r".+\.baseten\.co",
    "cerebras": r"api\.cerebras\.ai",
    "cloudflare": r"api\.cloudflare\.com",
    "copilot": r"(.+\.)?githubcopilot\.com",
    "crusoe": r".+\.crusoe(cloud\.com|\.ai)",
    "databricks": r".+\.(databricks\.com|azuredatabricks\.net)",
    "deepseek": r"api\.deepseek\.com",
    "doubleword": r"api\.doubleword\.ai",
    "groq": r"api\.groq\.com",
    "huggingface": r"router\.huggingface\.co",
    "mistral": r"(api|codestral)\.mistral\.ai",
    "moonshot": r"api\.moonshot\.(ai|cn)",
    "ollama": r"ollama\.com",
    "perplexity": r"api\.perplexity\.ai",
    "snowflake": r".+\.snowflakecomputing\.com",
    "together": r"api\.together\.(xyz|ai)",
    "venice": r"api\.venice\.ai",
    "xai": r"(.+\.)?api\.x\.ai",
    "xiaomi": r".+\.xiaomimimo\.com",
    "zai": r"api\.z\.ai|open\.bigmodel\.cn",
}
# The ids by which a vendor's own service knows its models. A router's and a local server's differ.
_OWN_IDS = {
    "openai": r"ft:.+|(gpt-(?!oss)|chatgpt-|o[1-9]|codex-|computer-use)[\w.-]*",
    "google": r"(models/)?gemini-[\w.-]+",
    "vertex": r"(projects/.+/)?publishers/google/models/.+",
    "deepseek": r"deepseek-[\w.-]+",
    "xai": r"grok-[\w.-]+",
    "moonshot": r"kimi-[\w.-]+",
    "zai": r"glm-[\w.-]+",
    "mistral": r"(open-)?(mi[sx]|magis|minis|codes|devs|pix|vox)tral-[\w.-]+",
}


@lru_cache(maxsize=64)
def server_at(host: str | None) -> str | None:
    """The server at a host name, if it is one that we know."""
    return _first_match(_HOSTS, host)


@lru_cache(maxsize=256)
def home_server(model: str | None) -> str | None:
    """The vendor's own server, for an id that is spelled as that server spells it."""
    return _first_match(_OWN_IDS, model)


def _first_match(patterns: dict[str, str], text: str | None) -> str | None:
    name = (text or "")[:256].strip().lower()
    return next((server for server, each in patterns.items() if re.fullmatch(each, name)), None)


def is_filtered(fields: Mapping[str, object]) -> bool:
    """Whether a guardrail stepped in, which the stop reason does not show."""
    return fields.get(GUARDRAIL) == "INTERVENED"
