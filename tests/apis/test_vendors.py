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
        ("my-model", None),
        (None, None),
    ],
)
def test_vendor_of(model, vendor):
    assert ec.vendor_of(model) == vendor
