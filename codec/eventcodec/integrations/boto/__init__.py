"""Makes a boto3 or aiobotocore client decode Bedrock's streams with this library."""

from eventcodec.integrations.boto.hook import accelerate

__all__ = ["accelerate"]
