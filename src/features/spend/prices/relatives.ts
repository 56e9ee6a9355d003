// A model that the price list lacks is priced as the newest earlier model of its line.
import { modelNamed } from '../../../../providers/models.js';
import { catalogue } from '../../../config/catalogue.js';
import { UNLISTED_PRICES } from './unlisted.js';

/** A name in two parts: `claude-opus-5-6` is version 5.6 of the line `claude-opus`. */
export interface Lineage {
  readonly line: string;
  readonly version: number;
}

interface Relative extends Lineage {
  readonly id: string;
}

/** A date or a stage at the end of a name says nothing of its price. */
const EDITION = /(?:-(?:latest|preview|exp|\d{3,8}(?:-\d\d-\d\d)?|\d\d-\d\d(?:\d\d)?))+$/;
/** A number with a letter after it, such as `70b`, is a size. */
const VERSION = /(?<![\d.])([1-9]?\d)(?:[.-](\d{1,2}))?(?![\da-z.])/;

const modelsBySeller = new Map<string, Relative[]>();

export function lineageOf(name: string): Lineage | undefined {
  const named = modelNamed(name);
  const stem = named.bareName.replace(EDITION, '');
  const [written, major, minor = 0] = VERSION.exec(stem) ?? [];
  if (!written) return undefined;
  const line = stem.replace(VERSION, '').split('-').filter(Boolean).join('-');
  // The table of names knows that 4.10 follows 4.9, but only for a family's usual spelling.
  const isKnown = Math.floor(named.version) === Number(major);
  return { line, version: isKnown ? named.version : Number(`${major}.${minor}`) };
}

/** The seller's models of the same line and no newer, the newest first. */
export function earlierInLine(seller: string, { line, version }: Lineage): string[] {
  return modelsOf(seller)
    .filter((model) => model.line === line && model.version <= version)
    .map(({ id }) => id);
}

/**
 * The models whose price may stand in for this one's, the best first. A new line, such as `gpt-7-nova`, takes
 * the price of its family's newest models, but only if it is at least as new as they are.
 */
export function relativesOf(seller: string, lineage: Lineage): string[] {
  const inLine = earlierInLine(seller, lineage);
  if (inLine.length > 0) return inLine;
  const [family] = lineage.line.split('-');
  const models = modelsOf(seller).filter(({ line }) => line.split('-')[0] === family);
  const newest = models[0]?.version ?? Infinity;
  return lineage.version >= newest
    ? models.filter(({ version }) => version === newest).map(({ id }) => id)
    : [];
}

function modelsOf(seller: string): Relative[] {
  let models = modelsBySeller.get(seller);
  if (models) return models;
  const listed = catalogue().findProvider({ providerId: seller })?.models ?? [];
  const unlisted = [...UNLISTED_PRICES.keys()].filter((name) => name.startsWith(`${seller}/`));
  models = [...listed.map(({ id }) => id), ...unlisted.map((name) => name.slice(seller.length + 1))]
    .flatMap((id) => {
      const lineage = lineageOf(id);
      return lineage ? { id, ...lineage } : [];
    })
    .sort((a, b) => b.version - a.version);
  modelsBySeller.set(seller, models);
  return models;
}
