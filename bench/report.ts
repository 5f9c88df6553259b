import type { Cost } from "./measure.ts";

/** Prints the head of a Markdown table, and returns a function that prints a row as soon as it is known. */
export function startTable(title: string, note: string, columns: string[]) {
  const widths = columns.map((column, i) => Math.max(column.length, i === 0 ? 18 : 14));
  const row = (cells: string[]) =>
    console.log(`| ${widths.map((width, i) => (cells[i] ?? "").padEnd(width)).join(" | ")} |`);
  console.log(`\n## ${title}\n\n${note}\n`);
  row(columns);
  row(widths.map((width) => "-".repeat(width)));
  return row;
}

export const figure = (value: number) => value.toFixed(value < 10 ? 2 : 1);
export const geometricMean = (values: number[]) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
export const formatCost = ({ cpu, wall }: Cost) => `${figure(cpu)} (${figure(wall)})`;
export const verdict = (text: string, met: boolean) => `${text} ${met ? "met" : "**missed**"}`;
export const atLeast = (ratio: number, goal: number) =>
  verdict(`${figure(ratio)}× (≥ ${goal})`, ratio >= goal);
export const atMost = (ratio: number, goal: number) =>
  verdict(`${figure(ratio)}× (≤ ${goal})`, ratio <= goal);

/** A failure costs its own figures and the exit code, but not the rest of the run. */
export function fail(what: string, error: unknown) {
  console.error(`${what} failed: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
