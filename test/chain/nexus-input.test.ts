import { expect, test } from 'vitest';
import { parseNexusInput } from '../../chain/nexus-input.js';

const inline = { name: 'x', workspace: 'Sales', steps: { a: { notebook: 'a' } } };

test.each([
  [' sales ', { chain: 'sales' }],
  [
    { chain: 'sales', select: 'gold', target: null, includes: null },
    { chain: 'sales', select: ['gold'] },
  ],
  [{ chain: null, rerunFrom: 'sales' }, { rerunFrom: 'sales' }],
])('takes %j', (input, request) => expect(parseNexusInput(input)).toEqual(request));

test.each([
  [undefined, "The input is a chain's name"],
  [['sales'], "The input is a chain's name"],
  [{}, "chain: This is missing. Give a chain's name."],
  ['', "Expected a chain's name"],
  [inline, 'brings its own steps'],
  [{ chain: inline }, 'brings its own steps'],
  [{ chain: ['sales'] }, "Expected a chain's name, not a list"],
  [{ chain: 'sales', includes: [inline] }, 'includes: The Nexus service runs only named chains'],
  [{ chain: 'sales', force: false }, 'Unknown key "force"'],
  [{ chain: 'sales', force: false }, 'Unknown key "force"'],
  [{ rerunFrom: 'sales', select: 'gold' }, 'Unknown key "select"'],
])('refuses %j', (input, message) => expect(() => parseNexusInput(input)).toThrow(message));
