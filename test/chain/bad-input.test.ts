import { execFileSync } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { describe, expect, test } from 'vitest';
import { chainFilesIn } from '../../chain/chain-folder.js';
import { chainOfOne, parseRunInput } from '../../chain/run-input.js';
import { parseChain } from '../../index.js';
import { loadChainFile } from '../../planning/chain-file.js';
import { scratch } from '../support/scratch.js';

const chain = (rest = {}) => ({ name: 'c', workspace: 'W', steps: { a: { lakehouse: 'lh' } }, ...rest });

describe.each(['gold\ud83d', '\ude00gold'])('half a character (%j)', (half) => {
  test.each([
    ["a step's name", () => parseChain(chain({ steps: { [half]: { lakehouse: 'lh' } } }))],
    ["the chain's name", () => parseChain(chain({ name: half }))],
    ['an unknown key', () => parseChain(chain({ [half]: 1 }))],
    [
      'a nested parameter',
      () => parseChain(chain({ steps: { a: { pipeline: 'p', parameters: { p: [{ q: half }] } } } })),
    ],
    ['a variable of the run', () => parseChain(chain({ vars: { v: 'x' } }), { vars: { v: half } })],
    ['the name that a run asks for', () => parseRunInput(half)],
    ['a selection', () => parseRunInput({ chain: 'c', select: [half] })],
    ['one lakehouse', () => parseRunInput(chainOfOne({ workspace: 'W', lakehouse: half }))],
  ])('is refused in %s, by a message that is well formed', (_, parse) => {
    expect(parse).toThrow(/^\P{Cs}*not valid Unicode\P{Cs}*$/u);
  });
});

test('a whole character is kept, and is not split where a name is shortened', () => {
  expect(parseChain(chain({ name: 'gold 🥇' })).chain.name).toBe('gold 🥇');
  expect(parseChain(chainOfOne({ workspace: 'W', lakehouse: `${'a'.repeat(79)}🥇` })).chain.name).toBe('a'.repeat(79));
});

describe.skipIf(process.platform === 'win32')('a pipe', () => {
  async function readThroughPipe(chunks) {
    const path = join(scratch(), 'c.yaml');
    execFileSync('mkfifo', [path]);
    const writing = pipeline(Readable.from(chunks), createWriteStream(path));
    const [read] = await Promise.allSettled([loadChainFile(path), writing]);
    return read;
  }

  test('is read', async () => {
    expect((await readThroughPipe([JSON.stringify(chain())])).value.chain.name).toBe('c');
  });

  test('in a folder of chains is passed over', async () => {
    const folder = scratch({ 'c.json': chain() });
    execFileSync('mkfifo', [join(folder, 'pipe.yaml')]);
    expect(await chainFilesIn(folder)).toEqual([join(folder, 'c.json')]);
  });

  test('that never ends is refused at the limit', async () => {
    function* endless() {
      for (;;) yield '#'.repeat(65_536);
    }
    expect((await readThroughPipe(endless())).reason.message).toContain('1 MiB');
  });
});
