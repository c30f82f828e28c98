import { closeSync, constants, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const { O_WRONLY, O_CREAT, O_APPEND, O_NOFOLLOW, O_NONBLOCK } = constants;
const APPEND = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK;
const LONGEST_TAIL_BYTES = 1024 * 1024;

/** Moves a cut off the middle of a UTF-8 character, backwards or forwards. */
export function characterEdge(bytes: Buffer, at: number, step: 1 | -1): number {
  let edge = at;
  while (Math.abs(edge - at) < 3 && ((bytes[edge] ?? 0) & 0xc0) === 0x80) edge += step;
  return Math.max(0, edge);
}

/** The last bytes of a stream, in constant memory. */
export class Tail {
  total = 0;
  private ring?: Buffer;

  constructor(private readonly size: number) {}

  write(chunk: Buffer): void {
    const kept = chunk.subarray(Math.max(0, chunk.length - this.size));
    this.total += chunk.length;
    if (kept.length === 0) return;
    this.ring ??= Buffer.alloc(this.size);
    const copied = kept.copy(this.ring, (this.total - kept.length) % this.size);
    kept.copy(this.ring, 0, copied);
  }

  read(): Buffer {
    if (!this.ring) return Buffer.alloc(0);
    if (this.total <= this.size) return this.ring.subarray(0, this.total);
    const seam = this.total % this.size;
    const bytes = Buffer.concat([this.ring.subarray(seam), this.ring.subarray(0, seam)]);
    return bytes.subarray(characterEdge(bytes, 0, 1));
  }
}

/** Keeps the head and the tail of a stream. It only ever grows, so the tail is written when the stream ends. */
export class CappedFile {
  private readonly tailBytes: number;
  private headRoom: number;
  /** Made once the head is full. */
  private tail?: Tail;
  /** Opened at the first write, since descriptors are scarce when a thousand jobs wait. */
  private fd?: number;

  constructor(
    private readonly path: string,
    limitBytes: number,
  ) {
    this.tailBytes = Math.min(Math.floor(limitBytes / 2), LONGEST_TAIL_BYTES);
    this.headRoom = limitBytes - this.tailBytes;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, APPEND, 0o600));
  }

  write(chunk: Buffer): void {
    if (this.tail) return this.tail.write(chunk);
    const cut = chunk.length <= this.headRoom ? chunk.length : characterEdge(chunk, this.headRoom, -1);
    this.headRoom -= cut;
    if (cut < chunk.length) this.tail = new Tail(this.tailBytes + this.headRoom);
    this.tail?.write(chunk.subarray(cut));
    this.append(chunk.subarray(0, cut));
  }

  close(): void {
    try {
      if (!this.tail) return;
      const kept = this.tail.read();
      const leftOut = this.tail.total - kept.length;
      if (leftOut > 0) this.append(Buffer.from(`\n[matins: ${leftOut} bytes left out]\n`));
      this.append(kept);
    } finally {
      if (this.fd !== undefined) closeSync(this.fd);
      this.fd = undefined;
    }
  }

  private append(bytes: Buffer): void {
    if (bytes.length > 0) writeFileSync((this.fd ??= openSync(this.path, APPEND, 0o600)), bytes);
  }
}
