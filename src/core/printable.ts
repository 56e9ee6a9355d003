const CONTROLS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Spells out what a terminal would act on, in a way that is also valid inside a JSON string. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The same, for text whose line breaks are meant. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');
