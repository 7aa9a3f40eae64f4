"""Reads OTLP/JSON requests, one to a line, into the official messages, and prints their spans.

An unknown field or a value of the wrong type is an error.
"""

import base64
import json
import sys
from typing import Any

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

IDS = {"traceId", "spanId", "parentSpanId"}


def with_base64_ids(members: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, where Protobuf's own JSON has base64."""
    for key in IDS & members.keys():
        members[key] = base64.b64encode(bytes.fromhex(members[key])).decode()
    return members


def plain(attributes: Any) -> dict[str, Any]:
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


for line in sys.stdin:
    members = json.loads(line, object_hook=with_base64_ids)
    request = json_format.ParseDict(members, ExportTraceServiceRequest())
    for group in request.resource_spans:
        for span in (span for scope in group.scope_spans for span in scope.spans):
            shown = {
                "name": span.name,
                "traceId": span.trace_id.hex(),
                "spanId": span.span_id.hex(),
                "parentSpanId": span.parent_span_id.hex(),
                "startMs": span.start_time_unix_nano // 1_000_000,
                "endMs": span.end_time_unix_nano // 1_000_000,
                "isError": span.status.code == span.status.STATUS_CODE_ERROR,
                "message": span.status.message,
                "attributes": plain(span.attributes),
                "resource": plain(group.resource.attributes),
            }
            print(json.dumps(shown))
