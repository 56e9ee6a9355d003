import type { HttpRequest } from './dialect.js';
import { Body } from './json/body.js';

/** A call that belongs to one account, and that the proxy does not read. */
export interface PassthroughRequest extends Pick<HttpRequest, 'upload'> {
  readonly method: string;
  /** Under the API's root, with any query. */
  readonly path: string;
  /** That of the key to use, where it is not the first. */
  readonly fingerprint?: string;
}

export const passthroughBody = (request: PassthroughRequest): Body => Body.lazy({ request });

export const passthroughIn = (body: Body): PassthroughRequest => body.get('request') as PassthroughRequest;

/** The account that made something, as session data keeps it. */
export interface Maker {
  readonly provider: string;
  readonly fingerprint: string;
  /** It has only a part of the answer, because another leg followed. */
  readonly isPartial: boolean;
}

const PARTIAL = 'partial';

export const writeMaker = ({ provider, fingerprint, isPartial }: Maker): string =>
  `${provider} ${fingerprint}${isPartial ? ` ${PARTIAL}` : ''}`;

export function readMaker(text: string | undefined): Maker | undefined {
  const [provider, fingerprint = '', mark] = text?.split(' ') ?? [];
  return provider === undefined ? undefined : { provider, fingerprint, isPartial: mark === PARTIAL };
}
