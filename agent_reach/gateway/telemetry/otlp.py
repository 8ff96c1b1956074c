"""The export of spans to an OpenTelemetry collector, from a background thread."""

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from agent_reach.gateway.telemetry.tracing import Span


class OtlpExporter:
    def __init__(self, endpoint: str) -> None:
        url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        self._batches = BatchSpanProcessor(
            OTLPSpanExporter(url, timeout=3), schedule_delay_millis=1000
        )
        self._resource = Resource({"service.name": "agent-reach-gateway"}).merge(
            OTELResourceDetector().detect()  # OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES
        )

    def export(self, span: Span) -> None:
        def context(span_id: str) -> SpanContext:
            sampled = TraceFlags(TraceFlags.SAMPLED)
            return SpanContext(int(span.w3c_trace_id, 16), int(span_id, 16), False, sampled)

        # A cause may quote an agent, and so a request. It stays in the gateway's own store.
        attributes = span.attributes | {"trace_id": span.job.trace_id, "cause": None}
        self._batches.on_end(
            ReadableSpan(
                name=span.name,
                context=context(span.id),
                parent=context(span.parent_id) if span.parent_id else None,
                resource=self._resource,
                attributes={f"reach.{k}": v for k, v in attributes.items() if v is not None},
                status=Status(StatusCode.ERROR, span.error) if span.error else Status(),
                start_time=int(span.started * 1e9),
                end_time=int(span.ended * 1e9),
            )
        )

    def close(self) -> None:
        self._batches.shutdown()  # type: ignore[no-untyped-call]
