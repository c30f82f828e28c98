import { unicodeEscape } from '../text/wording';

const MASK = Buffer.from('***');
const NOTHING = Buffer.alloc(0);
/** A shorter piece or encoding of a secret would also match innocent text. */
const SHORTEST_PART = 8;

export function jsonEscaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  // Within a longer text a value starts at one of three offsets, and shares its outer characters with its neighbours.
  const embedded = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const whole = [value, `${value}\n`].map((text) => Buffer.from(text).toString('base64'));
  const wrapped = whole.flatMap((text) => [/.{1,76}/g, /.{1,64}/g].flatMap((line) => text.match(line) ?? []));
  const plain = [...embedded, ...whole];
  return [...plain, ...plain.map((text) => text.replaceAll('+', '-').replaceAll('/', '_')), ...wrapped];
}

function formsOf(secret: string): string[] {
  const value = secret.trim();
  if (!value) return [];
  const inQuery = new URLSearchParams({ v: value }).toString().slice(2);
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  const strictlyInUrl = inUrl.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const asciiJson = jsonEscaped(value).replace(/[\u0080-\uffff]/g, unicodeEscape);
  const parts = [...value.split('\n').map((line) => line.trim()), ...base64Forms(value), ...base64Forms(secret)];
  return [
    ...[value, value.replace(/\r?\n/g, '\r\n'), jsonEscaped(value), asciiJson, inQuery, inUrl, strictlyInUrl],
    ...parts.filter((part) => part.length >= SHORTEST_PART),
  ];
}

/** Replaces secrets in one stream of bytes. What comes out does not depend on how the stream was cut into writes. */
export class Masker {
  private readonly forms: Buffer[];
  private held: Buffer = NOTHING;
  /** How many of the held bytes lie under a mask that has gone out already. */
  private covered = 0;

  constructor(secrets: string[]) {
    this.forms = [...new Set(secrets.flatMap(formsOf))].map((form) => Buffer.from(form));
  }

  /** Holds back any tail that could be the beginning of a secret. */
  write(chunk: Buffer): Buffer {
    const data = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    return this.emit(data, this.undecidedFrom(data));
  }

  end(): Buffer {
    return this.emit(this.held, this.held.length);
  }

  /** Masks a stream that is one piece. The masker can then be used again. */
  whole(bytes: Buffer): Buffer {
    return Buffer.concat([this.write(bytes), this.end()]);
  }

  private undecidedFrom(data: Buffer): number {
    let from = data.length;
    for (const form of this.forms) {
      let at = data.indexOf(form[0]!, Math.max(0, data.length - form.length + 1));
      for (; at >= 0 && at < from; at = data.indexOf(form[0]!, at + 1)) {
        if (form.compare(data, at, data.length, 0, data.length - at) === 0) from = at;
      }
    }
    return from;
  }

  private emit(data: Buffer, until: number): Buffer {
    const matches: [start: number, end: number][] = [];
    for (const form of this.forms) {
      for (let at = data.indexOf(form); at >= 0 && at < until; at = data.indexOf(form, at + 1)) {
        matches.push([at, at + form.length]);
      }
    }
    const pieces: Buffer[] = [];
    let position = this.covered;
    // Matches that overlap share one mask, so that no part of either shows.
    for (const [start, end] of matches.sort((a, b) => a[0] - b[0])) {
      if (start >= position) pieces.push(data.subarray(position, start), MASK);
      position = Math.max(position, end);
    }
    pieces.push(data.subarray(position, until));
    this.held = until < data.length ? Buffer.from(data.subarray(until)) : NOTHING;
    this.covered = Math.max(0, position - until);
    return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
  }
}

export function maskText(text: string, secrets: string[]): string {
  return new Masker(secrets).whole(Buffer.from(text)).toString();
}
