import type { Browser, Page } from 'playwright-core';
import { serve, type Serving } from '../http/serving';
import { createRemote } from '../support/git';
import { NEVER, useStack } from '../support/stack';
import { until } from '../support/wait';
import { launchBrowser } from './browser';

const stack = useStack();
const faults: string[] = [];
let http: Serving;
let browser: Browser;
let page: Page;

beforeAll(async () => {
  [http, browser] = await Promise.all([serve(stack), launchBrowser()]);
  page = await browser.newPage();
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(http.url) || faults.push(request.url()));
  page.on('dialog', (dialog) => void dialog.accept());
});
afterEach(() => {
  if (faults.length > 0) throw new Error(faults.splice(0).join('\n'));
});
afterAll(() => Promise.all([browser?.close(), http?.close()]));

const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
const fill = (label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
const seeStatus = (status: string) => page.locator('.page-head .status', { hasText: status }).waitFor();
const HTML = '<img src=x onerror=window.ran=1><b>bold</b>';

test('a browser is told how to sign in, and the token leaves the address bar', async () => {
  expect((await page.goto(`${http.url}/alerts`)).status()).toBe(401);
  await fill('Token', http.token);
  await press('Sign in');
  await see('No open alerts');
  expect(page.url()).toBe(`${http.url}/alerts`);

  await page.context().clearCookies();
  await page.goto(http.signInUrl);
  await see('Nothing is scheduled yet');
  expect(page.url()).toBe(`${http.url}/`);
});

test('an automation is created, run, followed, cancelled, rerun and paused, and its log stays text', async () => {
  await page.getByRole('link', { name: 'New automation' }).click();
  await fill('Name', 'greet');
  await fill('Cron', '0 25 * * *');
  await page.getByRole('region', { name: 'Next firings' }).getByText('25').waitFor();
  await press('weekly');
  await fill('Time zone', 'Asia/Tokyo');
  await page.getByRole('region', { name: 'Next firings' }).getByText('Asia/Tokyo').waitFor();
  await fill(
    'Command',
    String.raw`printf '\033[32m%s\033[0m\n' '${HTML}'; for n in $(seq 600); do echo tick $n; sleep 0.5; done`,
  );
  await fill('Timeout', 'soon');
  await press('Create');
  await page.getByRole('alert').getByText('"soon"').waitFor();
  await fill('Timeout', '');
  await press('Create');
  await see('no result yet');
  expect(await stack.matins.automations.get('greet')).toMatchObject({ cron: '0 9 * * 1', timezone: 'Asia/Tokyo' });

  await press('Run now');
  const log = page.getByRole('log');
  const first = await log.textContent();
  await until(async () => (await log.textContent()).length > first.length);
  expect((await log.textContent()).split('\n').slice(0, 2)).toEqual([HTML, 'tick 1']);
  expect(await log.locator('*').count()).toBe(0);
  expect(await page.evaluate('window.ran')).toBeUndefined();
  await press('Cancel');
  await seeStatus('cancelled');
  const id = await page.locator('h1').textContent();
  expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toBe(
    `${stack.server.server.uiUrl}/namespaces/${stack.server.server.namespace}/workflows/${encodeURIComponent(id)}`,
  );

  await stack.matins.automations.update('greet', { stages: [{ name: 'main', cmd: 'seq 400000; exit 3' }] });
  await press('Rerun');
  await seeStatus('failed');
  await until(async () => (await log.textContent()).endsWith('400000\n'));
  expect((await log.textContent()).length).toBeLessThanOrEqual(100_000);
  expect((await stack.matins.runs.get(await page.locator('h1').textContent())).rerunOf).toBe(id);

  await page.getByRole('link', { name: 'Runs', exact: true }).click();
  await page.getByLabel('trigger').selectOption('manual');
  await until(async () => (await page.locator('tbody .status').allTextContents()).join() === 'cancelled');

  await page.getByRole('link', { name: 'Schedules' }).click();
  await page.getByRole('region', { name: 'Needs you' }).getByText('local/greet').waitFor();
  await press('Pause local/greet');
  await page.getByRole('button', { name: 'Resume local/greet' }).waitFor();
  expect((await stack.matins.automations.get('greet')).paused).toBe(true);
});

test('an edit keeps what the form does not show, and what changed elsewhere meanwhile', async () => {
  const { ids: _ids, ...before } = await stack.matins.automations.create({
    name: 'full',
    ...NEVER,
    spread: '1m',
    externalId: 'mine',
    budget: { runUsd: 1, monthUsd: 9 },
    stages: [
      { name: 'look', cmd: 'true', gate: true, env: { A: 'b' }, secrets: ['KEY'] },
      { name: 'fix', agent: 'claude', prompt: HTML, needs: ['look'], cooldown: '20m' },
    ],
  });
  await page.goto(`${http.url}/edit/local/full`);
  await page.getByLabel('Stage name').first().fill('peek');
  await fill('US$ a run', '2.5');
  await stack.matins.automations.update('full', { grace: '7m' });
  await press('Save');
  await page.waitForURL('**/automations/local/full');
  expect(await stack.matins.automations.get('full')).toEqual({
    ...before,
    grace: '7m',
    limits: { ...before.limits, graceMs: 420_000 },
    budget: { runUsd: 2.5, monthUsd: 9 },
    stages: [
      { ...before.stages[0], name: 'peek' },
      { ...before.stages[1], needs: ['peek'] },
    ],
  });
});

test("a repo's automation is read-only, and its run shows the change", async () => {
  const schedules = [{ name: 'write', ...NEVER, stages: [{ name: 'main', cmd: `echo '${HTML}' > page.html` }] }];
  await stack.matins.repos.add(createRemote({ 'matins.json': JSON.stringify({ schedules }) }, { name: 'site' }).url);
  await page.goto(`${http.url}/edit/site/write`);
  await see('belongs to the recipe');
  expect(await page.getByLabel('Command', { exact: true }).isDisabled()).toBe(true);

  await page.goto(`${http.url}/runs/${(await stack.runNow('site/write')).id}`);
  expect(await page.locator('.patch .added').textContent()).toBe(`+${HTML}\n`);
});

test('the Schedules page asks for the scores of its rows at once, filters by keyboard, and fits a phone', async () => {
  const stages = [{ name: 'main', cmd: 'true' }];
  const schedules = Array.from({ length: 27 }, (_, index) => ({ name: `many-${index}`, ...NEVER, stages }));
  await stack.matins.automations.apply('many.json', JSON.stringify({ schedules }));
  await page.setViewportSize({ width: 360, height: 700 });
  const asked = page.waitForRequest(/\/scores/);
  await page.goto(http.url);
  expect(new URL((await asked).url()).searchParams.get('ids').split(',')).toHaveLength(25);
  await see('Page 1 of 2');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);

  await page.keyboard.type('/site/wr');
  await until(async () => (await page.locator('tbody th a').allTextContents()).join() === 'site/write');
});

test('a page whose server has gone says so', async () => {
  await http.close();
  await press('Run site/write');
  await see('No connection');
  expect(await page.getByRole('alert').first().textContent()).toContain('Matins does not answer');
});
