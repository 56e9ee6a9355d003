const FENCE_LINE = /^[ \t]*(`{3,}|~{3,})([^`\n]*)$/gm;

/** A Markdown code block. Its code begins at `start`. */
export interface Fence {
  readonly marker: string;
  readonly language: string;
  readonly start: number;
}

/** The code block that a text stops inside, if any. */
export function openFence(text: string): Fence | undefined {
  let open: Fence | undefined;
  for (const { 0: line, 1: marker = '', 2: info = '', index } of text.matchAll(FENCE_LINE)) {
    const language = info.trim();
    if (!open) open = { marker, language, start: index + line.length + 1 };
    else if (language === '' && marker.startsWith(open.marker)) open = undefined;
  }
  return open;
}
