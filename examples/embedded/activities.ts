export async function announce(line: string): Promise<void> {
  console.log(line);
}
