export async function usage(_ledgers: string[], _options: object): Promise<void> {
  throw new Error('Not built yet.');
}
