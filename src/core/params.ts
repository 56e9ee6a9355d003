// A target's `params` and `default_params`. They are parsed once, when the config is loaded.
import type { EndpointName } from './dialect.js';
import type { Endpoint } from './endpoint.js';
import type { Body } from './json/body.js';
import type { JsonObject } from './json/value.js';
import type { DialectName, Options } from './prompt.js';
import type { Target } from './route.js';

/** One field of a target's `params` or `default_params`. */
export interface Param {
  /** The name in the config: that of Chat Completions, or the target's own. */
  readonly name: string;
  /** `null` drops the field. */
  readonly value: unknown;
  /** It is set only where the caller set none. */
  readonly isDefault: boolean;
  /** What it means in neutral terms, for a translation whose caller's dialect has no field to hold it. */
  readonly options: Partial<Options>;
  /** For each dialect that takes it unchanged, the field under which it is added to a translated request. */
  readonly extraIn: Readonly<Partial<Record<DialectName, string>>>;
}

export interface ParsedParams {
  /** The defaults come first. */
  readonly all: readonly Param[];
  /** The caller's request with the fields that its own dialect has, so that rescues can see and change them. */
  setIn(body: Body, endpoint: EndpointName): Body;
}

/** The caller's request with the target's `default_params` and `params` set, and within its `max_output_tokens`. */
export function withParams(given: Body, { parsedParams, maxOutputTokens }: Target, endpoint: Endpoint): Body {
  // A side request, such as a compaction, takes none of an answer's settings.
  if (endpoint.dialect && endpoint.operation) return given;
  return withinLimit(parsedParams?.setIn(given, endpoint.name) ?? given, maxOutputTokens, endpoint);
}

/** The request with its token limit lowered to `limit`. It is the same body if that changes nothing. */
export function withinLimit(body: Body, limit: number | undefined, endpoint: Endpoint): Body {
  if (!limit) return body;
  const settings = settingsIn(endpoint, body);
  const tooHigh = (endpoint.dialect?.limitFields ?? []).filter((name) => Number(settings.get(name)) > limit);
  return tooHigh.reduce((edited, name) => withSettings(endpoint, edited, { [name]: limit }), body);
}

/** A request to read settings from, and never to send. Its token limit and sampling fields are top-level fields. */
export function settingsIn({ dialect }: Endpoint, body: Body): Body {
  return dialect?.nestedSettings && !body.isReleased ? body.with(dialect.nestedSettings.read(body)) : body;
}

/** The request with these settings, named as `settingsIn` names them. `undefined` drops one. */
export function withSettings({ dialect }: Endpoint, body: Body, edits: JsonObject): Body {
  return dialect?.nestedSettings?.write(body, edits) ?? body.with(edits);
}
