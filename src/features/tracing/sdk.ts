import { ExportResultCode } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Environment } from '../../transport/environment.js';
import { VERSION } from '../../version.js';
import { protocolIn } from './settings.js';

/** Nothing is registered globally, so a program that embeds the proxy keeps its own tracing. */
export function startSdk(env: Environment, onLost: (error: Error | undefined) => void): BasicTracerProvider {
  // The SDK reads only `process.env`, and only while it is being built. Ours is swapped in meanwhile, so
  // that it sees `.env` too.
  const real = process.env;
  process.env = { ...env };
  try {
    const exporter = protocolIn(env) === 'http/json' ? new JsonExporter() : new ProtobufExporter();
    const resource = defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'understudy', 'service.version': VERSION }))
      .merge(detectResources({ detectors: [envDetector] }));
    const processor = new BatchSpanProcessor(watched(exporter, onLost));
    return new BasicTracerProvider({ resource, spanProcessors: [processor] });
  } finally {
    process.env = real;
  }
}

function watched(exporter: SpanExporter, onLost: (error: Error | undefined) => void): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.code !== ExportResultCode.SUCCESS) onLost(result.error);
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
