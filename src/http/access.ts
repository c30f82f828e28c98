import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import type { Matins } from '../client/matins';
import { DAY, SECOND } from '../protocol/duration';
import { refuse } from './refusals';
import { signInPage } from './sign-in-page';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const newSecret = (): string => randomBytes(24).toString('hex');

export const tokenOf = ({ context: { settings, home } }: Matins): string =>
  settings.token ?? home.once('token', newSecret);

export const webhookSecretOf = ({ context: { settings, home } }: Matins): string =>
  settings.webhookSecret || home.once('webhook-secret', newSecret);

const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();

/** In constant time. Hashing first hides the length too. */
export const isSecret = (given: string | undefined, secret: string): boolean =>
  given !== undefined && timingSafeEqual(sha256(given), sha256(secret));

const hasBearer = (c: Context, token: string): boolean =>
  isSecret(/^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1], token);

function askForToken(c: Context): Response {
  c.header('WWW-Authenticate', 'Bearer realm="matins"');
  const message =
    'Send `Authorization: Bearer <token>`. The token is MATINS_TOKEN, or else in the file `token` under MATINS_HOME.';
  return refuse(c, 401, 'unauthorized', message);
}

export const requireBearer =
  (token: string): MiddlewareHandler =>
  async (c, next) =>
    hasBearer(c, token) ? next() : askForToken(c);

/** Lets in a bearer of the token, or a browser that has followed the sign-in link. */
export function requireSignIn(token: string): MiddlewareHandler {
  const session = createHmac('sha256', token).update('session').digest('hex');
  // Cookies ignore the port, so two servers on one machine need two names.
  const cookie = `matins-${sha256(session).toString('hex').slice(0, 8)}`;
  return async (c, next) => {
    const url = new URL(c.req.url);
    const isPage = c.req.method === 'GET' && !url.pathname.startsWith('/api/');
    const offered = isPage ? c.req.query('token')?.trim() : undefined;
    url.searchParams.delete('token');
    if (isSecret(offered, token)) {
      const secure = c.req.header('x-forwarded-proto') === 'https';
      setCookie(c, cookie, session, { httpOnly: true, sameSite: 'Strict', secure, maxAge: (30 * DAY) / SECOND });
      // A path that starts with two slashes would name another host.
      return c.redirect(url.pathname.replace(/^\/+/, '/') + url.search, 303);
    }
    if (hasBearer(c, token) || isSecret(getCookie(c, cookie), session)) return next();
    return isPage && c.req.header('accept')?.includes('text/html')
      ? c.html(signInPage(url.searchParams, offered !== undefined), 401)
      : askForToken(c);
  };
}

const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);
const hostOf = (name: string): URL | undefined => urlOf(name.includes('://') ? name : `http://${name}`);

/** Keeps out other sites' pages: those that point their own name at this address, and those that post across origins. */
export function requireOwnSite(listeningName: string, allowedHosts: string[]): MiddlewareHandler {
  const allowed = allowedHosts.flatMap((name) => hostOf(name) ?? []);
  const names = new Set([...LOOPBACK, listeningName.toLowerCase(), ...allowed.map(({ hostname }) => hostname)]);
  return async (c, next) => {
    const { host = '', origin } = c.req.header();
    const own = hostOf(host);
    if (!own || !names.has(own.hostname)) {
      return refuse(
        c,
        403,
        'unauthorized',
        `This server does not answer to "${host}". Add the name to MATINS_ALLOWED_HOSTS.`,
      );
    }
    // A proxy may rewrite Host, so an allowed name is a good origin too. Another port is another program's page.
    if (origin !== undefined && ![own, ...allowed].some((site) => site.host === urlOf(origin)?.host)) {
      return refuse(c, 403, 'unauthorized', `Pages from ${origin} may not call this server.`);
    }
    return next();
  };
}
