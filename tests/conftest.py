import os

import pytest
from hypothesis import HealthCheck, settings

import eventcodec as ec

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EVENTCODEC_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No SDK client may find real credentials or ask a metadata service for any.
SDK_PREFIXES = ("AWS_", "ANTHROPIC_", "OPENAI_", "AZURE_", "GOOGLE_", "GEMINI_")
for name in [name for name in os.environ if name.startswith(SDK_PREFIXES)]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    ANTHROPIC_API_KEY="dummy",
)

BUILD = "compiled" if ec.COMPILED else "pure"


def pytest_configure():
    expected = os.environ.get("EVENTCODEC_EXPECT_BUILD", BUILD)
    if expected != BUILD:
        pytest.exit(f"expected the {expected} build, but the {BUILD} one loaded", returncode=1)


def pytest_report_header():
    return f"eventcodec: {BUILD} build"
