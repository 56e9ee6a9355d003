import { ConfigError } from '../config/index.js';
import { BadRequest, Body } from '../core/index.js';
import { printableLines } from '../core/printable.js';
import { REDACTED } from '../engine/redact.js';
import { sideBySide } from '../features/recorder/compare.js';
import { findRecord } from '../features/recorder/find.js';
import { type RequestRecord, resultSchema } from '../features/recorder/record.js';
import { type Resend, resendHere, resendTo } from '../features/recorder/resend.js';

export interface ReplayOptions {
  id: string;
  route?: string;
  config?: string;
  url?: string;
  key?: string;
  json?: boolean;
}

const WIDTH_WHEN_PIPED = 120;

/** Sends a recorded request again, and prints how it went then and now. */
export async function replay(file: string, options: ReplayOptions): Promise<void> {
  try {
    console.log(await compare(file, options));
  } catch (error) {
    // The message may quote a record, or a server.
    throw error instanceof ConfigError ? new ConfigError(printableLines(error.message)) : error;
  }
}

async function compare(file: string, { id, route, config, url, key, json }: ReplayOptions): Promise<string> {
  if (url !== undefined && config !== undefined)
    throw new ConfigError('Give --url or --config, not both: a running proxy has its own config.');
  if (url === undefined && key !== undefined)
    throw new ConfigError('--key is a client key of the proxy at --url. Give that too, or neither.');

  const record = await findRecord(file, id);
  const request = requestOf(record, route);
  if (request.body.includes(REDACTED))
    console.error(
      `This request holds ${REDACTED}, which is sent as it stands, not as the key that it replaced.`,
    );
  const replayed = await (url === undefined ? resendHere(request, config) : resendTo(url, key, request));
  const recorded = resultSchema.parse(record);
  if (json) return printableLines(JSON.stringify({ id, time: record.time, recorded, replayed }, null, 2));
  const table = sideBySide(recorded, replayed, process.stdout.columns || WIDTH_WHEN_PIPED);
  return `${printableLines(`${id}, recorded at ${record.time}`)}\n\n${table}`;
}

function requestOf(record: RequestRecord, route: string | undefined): Resend {
  const { id, endpoint, model, stream = false, headers, body } = record;
  if (body === undefined)
    throw new ConfigError(`The body of ${id} was not recorded: it was larger than the recorder's max_size.`);
  try {
    const recorded = Body.parse(Buffer.from(body));
    const sent = route === undefined || !recorded.has('model') ? recorded : recorded.with({ model: route });
    return { endpoint, model: route ?? model, stream, headers, body: sent.bytes() };
  } catch (error) {
    throw error instanceof BadRequest
      ? new ConfigError(`The record of ${id} is damaged. ${error.message}`)
      : error;
  }
}
