#!/usr/bin/env node
import { Command } from 'commander';
import { CliError } from './exit.js';
import { tell } from './output.js';

const program = new Command('mlvchain');

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CliError)) throw error;
  tell(...error.message.split('\n'));
  process.exitCode = error.exitCode;
}
