// A first chain is put together by line, since parts of it are commented out.
import { stringify } from 'yaml';
import { plain } from '../../engine/text/text.js';

export function comment(text: string): string {
  return `# ${plain(text)}`;
}

/** Text that means itself, even if it looks like a variable. */
export function value(text: string): string {
  return scalar(text.replaceAll('${', () => '$${'));
}

export function scalar(text: string): string {
  return stringify(text, { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true }).trimEnd();
}
