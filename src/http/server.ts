import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { requireOwnSite, requireSignIn, tokenOf } from './access';
import { dashboard } from './dashboard';
import { API, PATH_FIELD } from './endpoints';
import { monitoring } from './health';
import { listen, type Listening, reachableName, type ServerOptions } from './listen';
import { PUSH_PATH, receivePush } from './push';
import { answerError, answerNotFound } from './refusals';
import { restApi } from './rest';
import { SIGN_IN_STYLE_HASH } from './sign-in-page';

const SELF = ["'self'"];
const NONE = ["'none'"];

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: [...SELF, SIGN_IN_STYLE_HASH],
    imgSrc: [...SELF, 'data:'],
    connectSrc: SELF,
    formAction: SELF,
    baseUri: NONE,
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  // That is for whoever ends TLS to decide.
  strictTransportSecurity: false,
});

/** Serves the REST API, the dashboard, /healthz and /metrics. */
export async function startHttp({ matins, host, port }: ServerOptions): Promise<Listening & { signInUrl: string }> {
  const token = tokenOf(matins);
  const { healthz, metrics } = monitoring(matins);
  const app = new Hono().onError(answerError).notFound(answerNotFound);
  app.use(headers, (c, next) => {
    c.header('Cache-Control', 'no-store');
    return next();
  });

  // A probe comes by IP and a webhook through a tunnel, so these two answer to any name, and need no token.
  app.get('/healthz', healthz);
  app.post(API + PUSH_PATH.replace(PATH_FIELD, ':$1'), receivePush(matins));

  app.use(requireOwnSite(reachableName(host), matins.context.settings.allowedHosts), requireSignIn(token));
  app.get('/metrics', metrics);
  app.route(API, restApi(matins));
  app.route('/', dashboard());

  const listening = await listen(app, host, port);
  return { ...listening, signInUrl: `${listening.url}/?token=${encodeURIComponent(token)}` };
}
