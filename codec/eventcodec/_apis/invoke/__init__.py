"""Bedrock's InvokeModelWithResponseStream: a model's own events inside `chunk` frames."""
