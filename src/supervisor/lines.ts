/** Splits a stream into lines in bounded memory. A line over the bound is dropped whole, and its length reported. */
export class LineSplitter {
  private parts: Buffer[] = [];
  private length = 0;

  constructor(
    private readonly longest: number,
    private readonly onLine: (line: string) => void,
    private readonly onDropped: (bytes: number) => void = () => {},
  ) {}

  write(chunk: Buffer): void {
    let from = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, from)) {
      this.add(chunk.subarray(from, end));
      this.finishLine();
      from = end + 1;
    }
    if (from < chunk.length) this.add(chunk.subarray(from));
  }

  end(): void {
    if (this.length > 0) this.finishLine();
  }

  private add(part: Buffer): void {
    this.length += part.length;
    if (this.length <= this.longest) this.parts.push(part);
    else this.parts = [];
  }

  private finishLine(): void {
    const { parts, length } = this;
    this.parts = [];
    this.length = 0;
    if (length > this.longest) this.onDropped(length);
    else this.onLine(Buffer.concat(parts).toString());
  }
}
