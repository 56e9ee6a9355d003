const NEEDS_CARE = /['\0\p{Cs}]/gu;
const escaped = (character: string) => (character === "'" ? "''" : '\uFFFD');

/** The only way that text enters a statement. SQLite's text cannot hold a NUL or half a surrogate pair. */
export const literal = (text: string): string => `'${text.replace(NEEDS_CARE, escaped)}'`;

export const literalOrNull = (text: string | null | undefined): string => (text ? literal(text) : 'NULL');
