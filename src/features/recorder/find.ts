import { open } from 'node:fs/promises';
import { ConfigError } from '../../config/index.js';
import { isObject, type JsonObject, parseJson } from '../../core/index.js';
import { exists, generation } from './files.js';
import { FORMAT, type RequestRecord, recordSchema } from './record.js';

/** Looks in a recording, and then in the files that were rotated out of it. */
export async function findRecord(path: string, id: string): Promise<RequestRecord> {
  const files = (await exists(path)) ? [path] : [];
  for (let age = 1; await exists(generation(path, age)); age++) files.push(generation(path, age));
  if (files.length === 0)
    throw new ConfigError(`${path}: there is no such file. Give the recorder's \`path\`.`);

  for (const file of files) {
    const found = await search(file, id).catch(({ code, message }) => {
      throw new ConfigError(`${file}: it cannot be read (${code ?? message}).`);
    });
    if (!found) continue;
    if (found.format !== FORMAT)
      throw new ConfigError(
        `${file}: ${id} is in another format. Replay it with the release that recorded it.`,
      );
    const { data } = recordSchema.safeParse(found);
    if (!data) throw new ConfigError(`${file}: the record of ${id} is damaged.`);
    return data;
  }
  throw new ConfigError(
    `No whole record in ${files.join(', ')} has the id ${id}. A request's id is its reply's x-request-id header, and the "id" in the log.`,
  );
}

async function search(path: string, id: string): Promise<JsonObject | undefined> {
  const file = await open(path);
  try {
    for await (const line of file.readLines()) {
      // A torn line does not parse, and is passed over.
      const record = line.includes(id) ? parseJson(line) : undefined;
      if (isObject(record) && record.id === id) return record;
    }
    return undefined;
  } finally {
    await file.close();
  }
}
