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
