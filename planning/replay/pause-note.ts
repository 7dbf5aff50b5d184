// Version 0.2.0 kept a pause in the schedule's note.

const TIME = String.raw`(\d{4}-\d\d-\d\dT[\d:.]+Z)`;
const NOTE = new RegExp(`^Paused by "(.+)" at ${TIME}\\.(?: Waiting starts: \\d+, from ${TIME} to ${TIME}\\.)?`);

export interface NotedPause {
  command: string;
  at: number;
  /** The times of the first and the last start that waited. */
  waiting?: [number, number];
}

export function pauseIn(note = ''): NotedPause | undefined {
  const [, command, at, first, last] = NOTE.exec(note) ?? [];
  if (!command || !at) return undefined;
  return { command, at: Date.parse(at), waiting: first && last ? [Date.parse(first), Date.parse(last)] : undefined };
}
