import { type Alias, isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, visit } from 'yaml';
import type { Document, Scalar, YAMLMap } from 'yaml';
import { quote } from '../text/wording';
import { isMapping } from './fields';
import type { Finding, Path } from './findings';
import {
  cutByComment,
  mustBeQuoted,
  syntaxFaults,
  type SyntaxFault,
  textFault,
  TOO_DEEP,
  unquotedValue,
} from './syntax';

/** A recipe's text as plain values that can be traced back to their lines. */
export interface Source {
  value: unknown;
  /** Duplicate keys and the like: the value was read, but may not be what was meant. */
  findings: (Finding & { line: number })[];
  /** The line of the field, or of the nearest thing around it. */
  lineOf: (path: Path) => number;
}

const MAX_EXPANDED_VALUES = 300_000;
const MAX_EXPANDED_CHARACTERS = 20_000_000;
const MAX_DEPTH = 40;

const FLAGS = new Set<unknown>(['enabled', 'gate', 'draft']);
const NUMBERS = new Set<unknown>(['version', 'runUsd', 'monthUsd', 'cpu', 'memory']);

/** Only flags and amounts take YAML's types. Elsewhere `1.10`, `007` and `true` are the text that was written. */
function scalarValue({ value, source, type }: Scalar, path: Path): unknown {
  const key = path.at(-1);
  const written = typeof value === 'string' ? value : (source ?? '');
  if (path.at(-2) === 'env') return written;
  if (value === null || NUMBERS.has(key)) return value;
  if (FLAGS.has(key) && type === 'PLAIN' && /^(true|yes|on|false|no|off)$/i.test(written)) {
    return /^(true|yes|on)$/i.test(written);
  }
  return written;
}

class Unreadable extends Error {
  constructor(readonly fault: SyntaxFault) {
    super(fault.message);
  }
}

/**
 * The library's own conversion forgets positions and how a number was written, and counts uses of an anchor where
 * what matters is the size they expand to: a thousand schedules may well share one list of stages.
 */
class Expansion {
  readonly findings: Source['findings'] = [];
  /** For each mapping and list, the line of each of its entries. */
  readonly lines = new WeakMap<object, Map<PropertyKey, number>>();
  private readonly targets = new Map<Alias, Node | undefined>();
  private values = 0;
  private characters = 0;

  constructor(
    document: Document,
    private readonly counter: LineCounter,
    private readonly textLines: string[],
  ) {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  expand(node: unknown, path: Path, depth: number): unknown {
    if (!isAlias(node) && !isScalar(node) && !isSeq(node) && !isMap(node)) return null;
    this.charge(node, depth);
    if (isAlias(node)) return this.expand(this.targetOf(node), path, depth + 1);
    // YAML would drop the "!" of `cmd: ! grep -q x file`, and so turn the check around.
    if (node.tag?.startsWith('!')) this.note(node, path, mustBeQuoted(this.writtenValue(node) ?? node.tag));
    if (isScalar(node)) {
      const cut = node.type === 'PLAIN' && cutByComment(path.at(-1), node.source ?? '', this.restOfLine(node));
      if (cut) this.note(node, path, cut);
      return scalarValue(node, path);
    }
    if (isMap(node)) return this.expandMapping(node, path, depth + 1);
    const list = node.items.map((item, index) => this.expand(item, [...path, index], depth + 1));
    this.lines.set(list, new Map(node.items.map((item, index) => [index, this.lineOf(item)])));
    return list;
  }

  private expandMapping(node: YAMLMap, path: Path, depth: number): object {
    const entries = new Map<string, unknown>();
    const lines = new Map<PropertyKey, number>();
    const merges: unknown[] = [];
    for (const pair of node.items) {
      const key = this.expand(pair.key, [], depth);
      if (key === '<<') merges.push(...this.expandMerge(pair.value, path, depth));
      else if (typeof key !== 'string') this.note(pair.key, path, 'A key must be a word. Put this value in quotes.');
      else if (entries.has(key)) {
        const message = `${quote(key)} is already set on line ${lines.get(key)}. Remove one, or start a new item with "-".`;
        this.note(pair.key, [...path, key], message);
      } else {
        entries.set(key, this.expand(pair.value, [...path, key], depth));
        lines.set(key, this.lineOf(pair.key));
      }
    }
    for (const merged of merges as object[]) {
      for (const [key, value] of Object.entries(merged).filter(([key]) => !entries.has(key))) {
        entries.set(key, value);
        lines.set(key, this.lines.get(merged)?.get(key) ?? this.lineOf(node));
      }
    }
    const mapping = Object.fromEntries(entries);
    this.lines.set(mapping, lines);
    return mapping;
  }

  private expandMerge(node: unknown, path: Path, depth: number): unknown[] {
    const merged = (isSeq(node) ? node.items : [node]).map((item) => this.expand(item, path, depth));
    if (merged.every(isMapping)) return merged;
    this.note(node, path, '"<<" merges mappings only. Point it at the anchor of a mapping.');
    return [];
  }

  private targetOf(alias: Alias): Node {
    const target = this.targets.get(alias);
    if (target) return target;
    const written = quote(`*${alias.source}`);
    const message = `YAML reads ${written} as an alias, and no such anchor comes before it. If it is text, quote it.`;
    throw new Unreadable({ line: this.lineOf(alias), message });
  }

  private charge(node: Node, depth: number): void {
    this.values++;
    if (isScalar(node)) this.characters += node.source?.length ?? 0;
    if (this.values <= MAX_EXPANDED_VALUES && this.characters <= MAX_EXPANDED_CHARACTERS && depth <= MAX_DEPTH) return;
    const message =
      depth > MAX_DEPTH
        ? `The recipe is nested over ${MAX_DEPTH} deep, or an alias holds itself. Flatten it.`
        : `With its aliases expanded the recipe is over the limit of ${MAX_EXPANDED_VALUES} values or ` +
          `${MAX_EXPANDED_CHARACTERS} characters. Use fewer aliases within aliases, or split the file.`;
    throw new Unreadable({ line: this.lineOf(node), message });
  }

  private note(node: unknown, path: Path, message: string): void {
    this.findings.push({ code: 'invalid_recipe', message, path, line: this.lineOf(node) });
  }

  private writtenValue(node: Node): string | undefined {
    return unquotedValue(this.textLines[this.lineOf(node) - 1] ?? '');
  }

  private restOfLine(node: Node): string {
    const { line, col } = this.counter.linePos(node.range?.[1] ?? 0);
    return this.textLines[line - 1]?.slice(col - 1) ?? '';
  }

  private lineOf(node: unknown): number {
    return this.counter.linePos((node as Node | null)?.range?.[0] ?? 0).line;
  }
}

export function readSource(saved: string): Source | SyntaxFault[] {
  const fault = textFault(saved);
  if (fault) return [fault];
  const text = saved.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const textLines = text.split('\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, uniqueKeys: false, prettyErrors: false, schema: 'core' });

  const faults = syntaxFaults(document.errors, textLines, lineCounter);
  if (faults.length > 0) return faults;

  try {
    const expansion = new Expansion(document, lineCounter, textLines);
    const value = expansion.expand(document.contents, [], 0);
    const lineOf = (path: Path): number => {
      let line = 1;
      let inner = value;
      for (const step of path) {
        const found = expansion.lines.get(inner as object)?.get(step);
        if (found === undefined) break;
        line = found;
        inner = Reflect.get(inner as object, step);
      }
      return line;
    };
    return { value, findings: expansion.findings, lineOf };
  } catch (error) {
    if (error instanceof Unreadable) return [error.fault];
    // The parser accepts deeper nesting than a walk of its result has stack for.
    if (error instanceof RangeError) return [{ line: 1, message: TOO_DEEP }];
    throw error;
  }
}
