import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';

/** A request's body as it arrives. One that says or proves that it is too large is refused there and then. */
export async function* bodyOf(c: Context, maxMegabytes: number): AsyncGenerator<Uint8Array> {
  const allow = (bytes: number): void => {
    if (bytes <= maxMegabytes * 1024 * 1024) return;
    // The rest is not read, so the connection cannot serve another request.
    c.header('Connection', 'close');
    throw new HTTPException(413, { message: `The body may be ${maxMegabytes} MB at the most.` });
  };
  allow(Number(c.req.header('content-length') ?? 0));
  let bytes = 0;
  for await (const piece of (c.req.raw.body ?? []) as AsyncIterable<Uint8Array>) {
    allow((bytes += piece.length));
    yield piece;
  }
}
