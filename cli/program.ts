// Declaring a command loads nothing heavy: each imports what it needs when it runs.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { applyCommand } from './apply.js';
import { demoCommand } from './demo.js';
import { doctorCommand } from './doctor.js';
import { emulatorCommand } from './emulator.js';
import { fabricCommand } from './fabric/index.js';
import { lineageCommand } from './lineage.js';
import { lintCommand } from './lint.js';
import { planCommand } from './plan.js';
import { qualityCommand } from './quality.js';
import { runCommand } from './run.js';
import { runsCommand } from './runs.js';
import { statusCommand } from './status.js';
import { steeringCommands } from './steer.js';
import { validateCommand } from './validate.js';
import { workerCommand } from './worker.js';

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('mlvchain/package.json') as { version: string };
  const program = new Command('mlvchain')
    .description('Refresh materialized lake views across Fabric lakehouses, in dependency order.')
    .version(version);
  const groups = {
    'Try it:': [demoCommand(), emulatorCommand()],
    'Write chains:': [validateCommand(), planCommand(), lineageCommand(), lintCommand(), doctorCommand()],
    'Run them:': [runCommand(), workerCommand(), applyCommand()],
    'Operate:': [runsCommand(), statusCommand(), ...steeringCommands()],
    'Ask Fabric:': [qualityCommand(), fabricCommand()],
  };
  for (const [heading, commands] of Object.entries(groups)) {
    for (const command of commands) program.addCommand(command.helpGroup(heading));
  }
  program.commandsGroup('Help:');
  configure(program);
  return program;
}

function configure(command: Command): void {
  // Commander exits with 1 on a usage error, which here means that the work failed.
  command.exitOverride();
  // Commander's own lines are in lower case, so this is the one place that can make all of them alike.
  command.configureHelp({ styleDescriptionText: (text) => text.charAt(0).toUpperCase() + text.slice(1) });
  if (command.commands.length > 0) command.helpCommand('help [command]', 'display help for a command');
  for (const subcommand of command.commands) configure(subcommand);
}
