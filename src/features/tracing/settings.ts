// The few OpenTelemetry variables that its SDK for traces leaves to us. This file loads none of it.
import type { Environment } from '../../transport/environment.js';

const read = (env: Environment, name: string) => env[name]?.trim() || undefined;

/** An exporter's setting: the one for traces, or else the one for all signals. */
export const otlpSetting = (env: Environment, name: string): string | undefined =>
  read(env, `OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? read(env, `OTEL_EXPORTER_OTLP_${name}`);

export function wantsTracing(env: Environment): boolean {
  if (read(env, 'OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return false;
  const exporters = read(env, 'OTEL_TRACES_EXPORTER');
  return exporters ? /\botlp\b/i.test(exporters) : otlpSetting(env, 'ENDPOINT') !== undefined;
}

export const protocolIn = (env: Environment): string =>
  otlpSetting(env, 'PROTOCOL')?.toLowerCase() ?? 'http/protobuf';

/** Why no span could be sent with these settings. It quotes none of them, as an address may hold a password. */
export function problemIn(env: Environment): string | undefined {
  if (!['http/protobuf', 'http/json'].includes(protocolIn(env)))
    return "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json: grpc is not supported. Use the collector's HTTP port, usually 4318.";
  const endpoint = otlpSetting(env, 'ENDPOINT');
  // The SDK would send to its default address instead.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    return 'OTEL_EXPORTER_OTLP_ENDPOINT is not an http or https URL. Write it in full, as in "http://collector:4318".';
  return undefined;
}
