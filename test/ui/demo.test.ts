// Runs the demo in a real terminal. With SCREENSHOTS set, it draws a moment of it as the README's picture.

import { execFile } from 'node:child_process';
import { promisify, stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { bin } from '../support/cli.js';
import { launchBrowser, openPage } from './browser.js';
import { screenshot } from './operator.js';

const COLUMNS = 104;
const ESC = '\u001b';
const COLOURS = { 31: '#ff7b72', 32: '#7ee787', 33: '#e3b341', 36: '#79c0ff', 90: '#8b949e' };

/** All that the demo writes to a terminal, which util-linux's `script` provides. */
async function recordDemo(): Promise<string> {
  const { NO_COLOR, CI, ...env } = process.env;
  const command = `stty cols ${COLUMNS} rows 50 && "$NODE" "$MLVCHAIN" demo`;
  const { stdout } = await promisify(execFile)('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    env: { ...env, SHELL: '/bin/sh', TERM: 'xterm-256color', NODE: process.execPath, MLVCHAIN: bin },
  });
  return stdout.replaceAll('\r\n', '\n');
}

/** What the terminal shows before each redraw, and at the end. A redraw erases lines from the cursor's upwards. */
function screensOf(recording: string): string[] {
  const redraw = new RegExp(`((?:${ESC}\\[2K(?:${ESC}\\[1A)?)+${ESC}\\[G)`);
  const screens: string[] = [];
  let screen = '';
  for (const part of recording.split(redraw)) {
    if (redraw.test(part)) {
      screens.push(screen);
      const erased = part.split('[2K').length - 1;
      screen = `${screen.split('\n').slice(0, -erased).join('\n')}\n`;
    } else screen += part;
  }
  return [...screens, screen];
}

function asHtml(screen: string): string {
  const text = screen
    .trimEnd()
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replace(new RegExp(`${ESC}\\[(\\d+)m`, 'g'), (_, code) =>
      code in COLOURS ? `<span style="color: ${COLOURS[code]}">` : '</span>',
    );
  const look = "font: 13px/18px 'DejaVu Sans Mono', monospace; color: #e6edf3; background: #161b22";
  return `<pre style="${look}; margin: 0; padding: 14px 18px; width: fit-content">${text}</pre>`;
}

test('in a terminal the demo redraws its steps in place, and leaves only its two reports', async () => {
  const screens = screensOf(await recordDemo());
  const plain = screens.map(stripVTControlCharacters);
  expect(plain.join('')).toMatch(/○ lh_silver-1 .*Fabric asked to wait 4 s/);
  expect(plain.at(-1).match(/^retail: \w+/gm)).toEqual(['retail: succeeded', 'retail: succeeded']);
  expect(plain.at(-1).match(/^ \S /gm)).toEqual(Array(10).fill(' ✓ '));

  const moment = screens.find((screen) => /The next run starts/.test(screen));
  expect(moment).toContain('dim_store changed');
  if (!process.env.SCREENSHOTS) return;
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await openPage(browser);
  await page.setContent(asHtml(moment));
  await screenshot('demo', page.locator('pre'));
});
