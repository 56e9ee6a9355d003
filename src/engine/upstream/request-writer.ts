import {
  atOnce,
  type Body,
  dialectFor,
  type Endpoint,
  type HeaderMap,
  type HttpRequest,
  headerOf,
  learnedRepairs,
  type PolicyContext,
  type Prompt,
  promptOf,
  type Revision,
  type Rewritten,
  type Steps,
  type Target,
  type TargetDialect,
  type UpstreamBody,
  type UpstreamRequest,
} from '../../core/index.js';
import type { PreparedAttempt } from './attempt-record.js';
import { inPlainForm, leftOutBy, respelt } from './plain-request.js';

const MAX_REPEATED_TEXT = 1024;
const NONE: readonly never[] = [];

/** Writes the request of one attempt: first in the target's dialect, and then for its host. */
export class RequestWriter {
  readonly dialect: TargetDialect;
  readonly workarounds: readonly string[];
  readonly upstream: UpstreamRequest;
  private readonly endpoint: Endpoint;

  constructor(
    private readonly prepared: PreparedAttempt,
    private readonly context: PolicyContext,
  ) {
    const { choice, body, dialect, addsPathVersion, workarounds = NONE, join } = prepared;
    const { call, sessionData, attempts } = context;
    const { target, key } = choice;
    this.endpoint = call.endpoint;
    this.dialect = dialect ? context.dialects[dialect] : (dialectFor(context, target) as TargetDialect);
    if (key.caller && this.dialect.name !== call.endpoint.name)
      throw new TypeError("A policy would send the caller's own credential with a translation.");
    this.workarounds = workarounds;
    const upstream = {
      id: `${call.id}-${attempts.length}`,
      stream: call.stream,
      body,
      isPrefill: join?.way === 'prefill',
      headers: call.headers,
      target: addsPathVersion ? withVersionedPath(target) : target,
      key,
      session: call.session,
      sessionData,
      learned: call.route.repairParams ? learnedRepairs(context, target) : undefined,
    };
    this.upstream = prepared.plain ? inPlainForm(upstream, prepared.plain, this.dialect) : upstream;
  }

  /** The target speaks the caller's dialect, and gets the caller's own bytes. */
  get isRelayed(): boolean {
    return this.isSameDialect && !this.prepared.rewrite;
  }

  /** Set where the prompt is simplified. */
  get rewritten(): Rewritten | undefined {
    const { rewrite } = this.prepared;
    return rewrite && this.upstream.body.derive(rewrite);
  }

  /** The prompt that is translated. A relayed request has none. */
  get prompt(): Prompt | undefined {
    return this.isRelayed
      ? undefined
      : (this.rewritten?.prompt ?? promptOf(this.endpoint, this.upstream.body));
  }

  /** What the editors, the translation and the plain form take from the request. */
  get leftOut(): readonly string[] {
    const { plain, leftOut: edited = NONE } = this.prepared;
    const { prompt, rewritten } = this;
    if (!prompt && !plain) return edited;
    // A target's own params are set in the caller's body, and are sent.
    const sent = [
      ...(this.upstream.target.parsedParams?.all ?? []).map(({ name }) => name),
      ...(this.keptFields ?? []),
    ];
    const translated = prompt?.leftOut.filter((name) => !sent.includes(name)) ?? NONE;
    return [...edited, ...(plain ? leftOutBy(plain, rewritten) : NONE), ...translated];
  }

  /** The body as the target gets it. Writing it again after a refusal is cheaper than keeping a copy of every history. */
  readonly body = (form?: Omit<Revision, 'kind' | 'body'>): Body =>
    form
      ? new RequestWriter({ ...this.prepared, ...form }, this.context).body()
      : atOnce(this.inDialect()).body;

  private get keptFields(): readonly string[] | undefined {
    return this.isSameDialect ? this.rewritten?.keptFields : undefined;
  }

  private get isSameDialect(): boolean {
    return this.endpoint.name === this.dialect.name;
  }

  /** Works in steps, since a history can be megabytes. Throws `BadRequest` if the caller's request makes no sense. */
  *httpRequest(forwardedHeaders: readonly string[]): Steps<HttpRequest> {
    const { dialect, upstream } = this;
    const written = yield* this.inDialect();
    if (!this.isRelayed) {
      yield;
      yield* written.body.serialise();
    }
    const headers = this.headersOf(written, forwardedHeaders);
    const request = upstream.target.provider.host.request(dialect, upstream, written.body, headers);
    return written.raw ? { ...request, ...written.raw } : request;
  }

  private *inDialect(): Steps<UpstreamBody> {
    const { dialect, workarounds, prompt } = this;
    const upstream = prompt
      ? { ...this.upstream, sessionData: longTextsOnce(this.upstream.sessionData) }
      : this.upstream;
    const written = prompt
      ? yield* dialect.translation?.write(prompt, upstream) as Steps<UpstreamBody>
      : (dialect.relay?.(upstream) as UpstreamBody);
    const { plain } = this.prepared;
    if (!plain && workarounds.length === 0) return written;
    const spelt = plain ? respelt(written.body, plain, dialect, upstream, this.keptFields) : written.body;
    const body = dialect.workarounds
      .filter(({ name }) => workarounds.includes(name))
      .reduce((body, workaround) => workaround.apply(body, upstream.target) ?? body, spelt);
    return { ...written, body };
  }

  private headersOf(written: UpstreamBody, forwarded: readonly string[]): Record<string, string> {
    const { target, headers: given } = this.upstream;
    const type = written.raw ? written.raw.type : 'application/json';
    const headers: Record<string, string> = type ? { 'content-type': type } : {};
    for (const name of forwarded) forward(name, given, headers);
    for (const name of target.forwardHeaders) forward(name, given, headers);
    const protocol = this.isSameDialect ? this.dialect.protocolHeaders : undefined;
    if (protocol) for (const name in given) if (protocol.test(name)) forward(name, given, headers);
    for (const name in written.headers) {
      headers[name] = [headers[name] ?? [], written.headers[name] as string].flat().join(',');
    }
    return Object.assign(headers, target.provider.headers);
  }
}

/** A history can repeat a call's id in every turn, and would then get a copy of that call's stored reasoning in each. */
function longTextsOnce(sessionData: UpstreamRequest['sessionData']): UpstreamRequest['sessionData'] {
  const given = new Set<string>();
  return {
    get(name) {
      if (given.has(name)) return undefined;
      const text = sessionData.get(name);
      if (text && text.length > MAX_REPEATED_TEXT) given.add(name);
      return text;
    },
  };
}

function forward(name: string, from: HeaderMap, to: Record<string, string>): void {
  const value = headerOf(from, name);
  if (value !== undefined) to[name] ??= value;
}

function withVersionedPath(target: Target): Target {
  const { basePath, quirks } = target.provider;
  return { ...target, provider: { ...target.provider, basePath: basePath + (quirks.pathVersion ?? '') } };
}
