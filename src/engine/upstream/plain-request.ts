// Makes those simplifications of the plain form that are not changes to a prompt.
import {
  type Body,
  fieldOf,
  type PlainForm,
  type Rewritten,
  type TargetDialect,
  type UpstreamRequest,
} from '../../core/index.js';

const NO_SESSION_DATA = { get: () => undefined };

export function inPlainForm(
  upstream: UpstreamRequest,
  { applied }: PlainForm,
  { protocolHeaders }: TargetDialect,
): UpstreamRequest {
  const { stream, headers, sessionData, target } = upstream;
  const isKept = ([name]: [string, unknown]) =>
    target.forwardHeaders.includes(name) || !(name.endsWith('-beta') || protocolHeaders?.test(name));
  return {
    ...upstream,
    stream: stream && !applied.includes('stream'),
    headers: applied.includes('betas') ? Object.fromEntries(Object.entries(headers).filter(isKept)) : headers,
    // A translation would find there the reasoning that the caller did not send back.
    sessionData: applied.includes('reasoning') ? NO_SESSION_DATA : sessionData,
  };
}

/** Edits the written body. `keptFields` is given where it was written afresh in the caller's own dialect. */
export function respelt(
  written: Body,
  { applied }: PlainForm,
  dialect: TargetDialect,
  upstream: UpstreamRequest,
  keptFields: readonly string[] | undefined,
): Body {
  // The relayed request is the source, since it lacks the fields that this provider is known to refuse.
  const relayed = keptFields?.length ? dialect.relay?.(upstream).body : undefined;
  const fields = keptFields
    ? keptFields.filter((name) => relayed?.has(name)).map((name) => [name, relayed?.get(name)])
    : applied.flatMap((name) => fieldOf(name) ?? []).map((name) => [name, undefined]);
  const body = written.with(Object.fromEntries(fields));
  return applied.reduce(
    (edited, name) => dialect.plain?.edits[name]?.(edited, upstream.target) ?? edited,
    body,
  );
}

export function leftOutBy({ applied }: PlainForm, rewritten: Rewritten | undefined): string[] {
  const named = applied.flatMap((name) => (name === 'betas' ? name : (fieldOf(name) ?? [])));
  return [...(rewritten?.leftOut ?? []), ...named];
}
