import { readFile } from 'node:fs/promises';
import { type Handler, Hono } from 'hono';
import { etag } from 'hono/etag';
import { packageFile } from '../host/package';

const ASSETS = { 'main.js': 'text/javascript', 'main.css': 'text/css', 'icon.svg': 'image/svg+xml' };
const PAGES = ['/', '/new', '/alerts', '/runs/*', '/automations/*', '/edit/*'];

const serve =
  (file: string, type: string): Handler =>
  async (c) =>
    c.body(await readFile(packageFile('dist', 'web', file), 'utf8'), 200, {
      'Content-Type': `${type}; charset=utf-8`,
      'Cache-Control': 'private, no-cache',
    });

/** Every page is the same document, which draws itself from the REST API. */
export function dashboard(): Hono {
  const app = new Hono();
  for (const [file, type] of Object.entries(ASSETS)) app.get(`/assets/${file}`, etag(), serve(file, type));
  return app.on('GET', PAGES, serve('index.html', 'text/html'));
}
