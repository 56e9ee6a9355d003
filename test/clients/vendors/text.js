/** The text of a content that is a string or a list of parts, in any dialect. */
export const textIn = (content) =>
  Array.isArray(content) ? content.map(({ text }) => text ?? '').join('') : (content ?? '');
