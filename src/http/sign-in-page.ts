import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';

// The dashboard's own files are behind the token, so this page carries its style.
const STYLE = `
:root { color-scheme: light dark; font: 15px/1.55 -apple-system, 'Segoe UI', Roboto, Arial, sans-serif; background: light-dark(#f7f6f3, #131416); }
main { max-width: 26rem; margin: 16vh auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; letter-spacing: -0.02em; }
form { display: flex; gap: 0.5rem; margin-top: 0.3rem; }
label { font-weight: 600; }
input, button { font: inherit; padding: 0.45rem 0.8rem; border-radius: 6px; border: 1px solid #888; }
input { flex: 1; min-width: 0; }
button { background: CanvasText; color: Canvas; font-weight: 600; }
code { font-size: 0.9em; }
[role='alert'] { color: light-dark(#b3261e, #ff8f87); }
`;

export const SIGN_IN_STYLE_HASH = `'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`;

/** `query` is that of the page which was asked for, so that a shared view survives the sign-in. */
// prettier-ignore
export const signInPage = (query: URLSearchParams, wrongToken: boolean): ReturnType<typeof html> => html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in · Matins</title>
<link rel="icon" href="data:,">
<style>${raw(STYLE)}</style>
<main>
<h1>Sign in to Matins</h1>
<p>Open the link that <code>matins up</code> or <code>matins serve</code> printed, or paste the token.
It is <code>MATINS_TOKEN</code> if that is set, and otherwise in the file <code>token</code> under
<code>MATINS_HOME</code> (<code>~/.matins</code>).</p>
${wrongToken ? html`<p role="alert">That is not the token of this server.</p>` : ''}
<label for="token">Token</label>
<form>${[...query].map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`)}
<input id="token" name="token" type="password" required autofocus><button>Sign in</button></form>
<p>Signed in already, and came by a link on another site? <a href="?${query.toString()}">Continue</a>.</p>
</main>
</html>`;
