import pytest

import eventcodec as ec

ARN = "arn:aws:bedrock:us-east-1:111122223333:"


@pytest.mark.parametrize(
    ("model", "vendor"),
    [
        ("eu.anthropic.claude-opus-5-5", "anthropic"),
        ("us-gov.amazon.nova-pro-v1:0", "amazon"),
        ("moonshotai.kimi-k2.5", "moonshot"),
        ("Claude-Sonnet-4-5@20250929", "anthropic"),
        ("gpt-5.6", "openai"),
        ("qwen3.5-plus", "qwen"),
        (ARN + "inference-profile/global.anthropic.claude-opus-5-5", "anthropic"),
        (ARN + "foundation-model/deepseek.r1-v1:0", "deepseek"),
        (ARN + "application-inference-profile/abc123", None),
        ("z-ai/glm-4.7", "zai"),
        ("openrouter/anthropic/claude-opus-5.5", "anthropic"),
        ("bedrock/us.anthropic.claude-opus-5-5", "anthropic"),
        (f"bedrock/converse/{ARN}application-inference-profile/abc123", None),
        ("models/gemini-3-pro", "google"),
        ("meta-llama/Llama-4-Scout", "meta"),
        ("ft:gpt-5:org::abc", "openai"),
        ("o3-mini", "openai"),
        ("openai/my-model", None),
        ("my-model", None),
        (None, None),
    ],
)
def test_vendor_of(model, vendor):
    assert ec.vendor_of(model) == vendor
