import { runName } from '../../../engine/report/report.js';
import { counted } from '../../../engine/text/text.js';
import { ExitCode } from '../../exit.js';
import { type ChainFlags, variableOptions } from '../../flags/chain-flags.js';
import { chainFilesAt, isOneFile } from '../../flags/chain-paths.js';
import type { FormatFlags } from '../../flags/format-flag.js';
import { nextStartsText } from '../../render/next-starts.js';
import { print, printJson, printStderr } from '../../render/output.js';
import { annotation, type FileProblem, problemText } from '../../render/problems.js';
import { type Verdict, validateFile, validateFiles } from './verdicts.js';

export interface ValidateFlags extends ChainFlags, FormatFlags {
  allTargets?: boolean;
}

export async function showValidation(paths: [string, ...string[]], flags: ValidateFlags): Promise<void> {
  if (!flags.allTargets && flags.format !== 'github' && (await isOneFile(paths))) {
    return showOne(await validateFile(paths[0], variableOptions(flags)), flags);
  }
  const verdicts = await validateFiles(await chainFilesAt(paths, flags), flags.allTargets);
  if (!verdicts.every(isValid)) process.exitCode = ExitCode.badInput;
  if (flags.json) return printJson(documentOf(verdicts));
  const problems = merged(verdicts);
  if (flags.format === 'github') {
    print(...problems.map((one) => annotation('error', one)));
  } else {
    print(...verdicts.filter(isValid).flatMap((verdict) => validLines(verdict, `${verdict.file}: `)));
    printStderr(...problems.map(problemText));
  }
  const countFiles = (some: Verdict[]): number => new Set(some.map(({ file }) => file)).size;
  const bad = countFiles(verdicts.filter((verdict) => !isValid(verdict)));
  print(`${counted(countFiles(verdicts), 'file')} checked, ${bad || 'none'} with problems.`);
}

function showOne(verdict: Verdict, { json }: ValidateFlags): void {
  if (verdict.error) {
    if (json) printJson(documentOf([verdict]));
    throw verdict.error;
  }
  if (json) printJson({ ...verdict.chain, nextStarts: verdict.nextStarts });
  else print(...validLines(verdict));
}

function isValid({ problems }: Verdict): boolean {
  return problems.length === 0;
}

function validLines({ chain, target, nextStarts }: Verdict, prefix = ''): string[] {
  const steps = counted(Object.keys(chain?.steps ?? {}).length, 'step');
  const valid = `${prefix}${runName({ chain: chain?.name ?? '', target })} is valid: ${steps}.`;
  return nextStarts ? [valid, `  ${nextStartsText(nextStarts, chain?.schedule?.timeZone)}`] : [valid];
}

function documentOf(verdicts: Verdict[]): object {
  return {
    ok: verdicts.every(isValid),
    chains: verdicts.map((one) => {
      const { file, target, chain, nextStarts } = one;
      return { file, target, name: chain?.name, ok: isValid(one), nextStarts };
    }),
    problems: verdicts.flatMap(({ problems, target }) => problems.map((problem) => ({ ...problem, target }))),
    // There is nothing to warn of, but scripts read this key.
    warnings: [],
  };
}

/** Most mistakes are the same for every target, so each is told once, with its targets. */
function merged(verdicts: Verdict[]): FileProblem[] {
  const found = new Map<string, { problem: FileProblem; targets: Set<string> }>();
  for (const { target, problems } of verdicts) {
    for (const problem of problems) {
      const entry = found.get(problemText(problem)) ?? { problem, targets: new Set<string>() };
      found.set(problemText(problem), entry);
      if (target !== undefined) entry.targets.add(target);
    }
  }
  return [...found.values()].map(({ problem, targets }) =>
    targets.size === 0 ? problem : { ...problem, message: `${problem.message} (for ${[...targets].join(', ')})` },
  );
}
