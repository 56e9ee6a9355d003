import { styleText } from 'node:util';

/** Styles text for a terminal that shows colour, and leaves it plain for anything else. */
export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}
