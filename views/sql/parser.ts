import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { z } from 'zod';

// The parser is WebAssembly with a fixed stack. A long enough chain of ORs or UNIONs overflows it, and every later
// call then fails too. The library offers no second instance, so it lives in a thread that can be replaced.
const THREAD = `
import('node:worker_threads').then(async ({ parentPort, workerData }) => {
  const { init, Parser, dialectFromString } = (await import('node:module')).createRequire(workerData)(workerData);
  await init();
  parentPort.on('message', ({ sql, dialect }) => {
    try {
      const statements = new Parser(dialectFromString(dialect)).withRecursionLimit(200).parse(sql);
      parentPort.postMessage({ json: JSON.stringify(statements, (key, value) => key === 'span' ? value.start.line : value) });
    } catch (error) {
      parentPort.postMessage({ error: error.message });
    }
  });
});`;

const replySchema = z.union([z.object({ json: z.string() }), z.object({ error: z.string() })]);

/** In `statements`, each `span` is reduced to the line on which it starts. */
export type Parsed = { statements: unknown } | { error: string; line?: number };

/** Parses one query at a time. Close it when done. */
export class SqlParser {
  #thread: Worker | undefined;

  /** Each of the two dialects takes some Spark SQL that the other rejects. */
  async parse(sql: string): Promise<Parsed> {
    const spark = await this.#parseAs('spark', sql);
    if ('statements' in spark || !this.#thread) return spark;
    const databricks = await this.#parseAs('databricks', sql);
    return 'statements' in databricks || (databricks.line ?? 0) > (spark.line ?? 0) ? databricks : spark;
  }

  async close(): Promise<void> {
    await this.#thread?.terminate();
    this.#thread = undefined;
  }

  async #parseAs(dialect: string, sql: string): Promise<Parsed> {
    this.#thread ??= new Worker(THREAD, {
      eval: true,
      workerData: createRequire(import.meta.url).resolve('@guanmingchiu/sqlparser-ts'),
      execArgv: [],
    });
    this.#thread.postMessage({ sql, dialect });
    const reply = replySchema.parse((await once(this.#thread, 'message'))[0]);
    if ('json' in reply) return { statements: JSON.parse(reply.json) };
    const [, error, line] = /^(?:sql parser error: )?(.*?)(?: at Line: (\d+), Column: \d+)?$/s.exec(reply.error) ?? [];
    if (line || reply.error.startsWith('sql parser error'))
      return { error: error ?? '', line: Number(line) || undefined };
    await this.close();
    return { error: 'too many operators or set operations in a row' };
  }
}
