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
const follow = (name: string) => page.getByRole('link', { name, exact: true }).click();
const fill = (label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
const seeStatus = (status: string) => page.locator('.page-head .status', { hasText: status }).waitFor();
const HTML = '<img src=x onerror=window.ran=1><b>bold</b>';

test('a browser is told how to sign in, and gets the view that it asked for with no token in the address', async () => {
  const shared = `${http.url}/alerts?${new URLSearchParams({ view: `">${HTML}` })}`;
  expect((await page.goto(shared)).status()).toBe(401);
  await fill('Token', 'wrong');
  await press('Sign in');
  await see('That is not the token');
  await fill('Token', http.token);
  await press('Sign in');
  await see('No open alerts');
  expect(page.url()).toBe(shared);

  await page.context().clearCookies();
  await see('No access');
  await page.goto(http.signInUrl);
  await see('Nothing is scheduled yet');
  expect(page.url()).toBe(`${http.url}/`);
});

test('an automation is created, run, followed, cancelled, rerun and paused, and its log stays text', async () => {
  await follow('New automation');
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

  await follow('Runs');
  await page.getByLabel('trigger').selectOption('manual');
  await until(async () => (await page.locator('tbody .status').allTextContents()).join() === 'cancelled');

  await follow('Schedules');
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

test('what was typed outlasts a link, Back and a reload, until it is discarded', async () => {
  const prompt = page.getByLabel('Prompt', { exact: true });
  await page.goto(`${http.url}/edit/local/full`);
  await prompt.fill('An afternoon of work');
  await fill('Grace', '');
  await follow('Alerts');
  await page.goBack();
  expect(await prompt.inputValue()).toBe('An afternoon of work');
  await page.reload();
  await see('Your unsaved changes');
  expect([await prompt.inputValue(), await page.getByLabel('Grace').inputValue()]).toEqual([
    'An afternoon of work',
    '',
  ]);

  await follow('Discard');
  await follow('Edit');
  expect(await prompt.inputValue()).toBe(HTML);
});

test("a single instant is shown and edited in its schedule's zone", async () => {
  const { id } = await stack.matins.automations.create({
    name: 'once',
    at: '2090-01-31T00:00:00Z',
    timezone: 'Asia/Tokyo',
    stages: [{ name: 'main', cmd: 'true' }],
  });
  await page.goto(`${http.url}/edit/${id}`);
  expect(await page.getByLabel('Date and time').inputValue()).toBe('2090-01-31T09:00');
  await fill('Time zone', 'Europe/Berlin');
  await press('Save');
  await see('2090-01-31T09:00 (Europe/Berlin)');
  expect((await stack.matins.automations.get(id)).at).toBe('2090-01-31T08:00:00.000Z');
});

test("on a phone, a failure shows its log's last line and long names stay inside their cards", async () => {
  const name = 'long_'.repeat(12);
  const stages = [
    { name, cmd: 'seq 30000; echo the cause; exit 1', env: { KEY: name } },
    { name: 'next', cmd: 'true', needs: [name] },
  ];
  const { id } = await stack.matins.automations.create({ name, ...NEVER, stages });
  const run = await stack.runNow(id);
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [address, text] of [
    [`runs/${run.id}`, 'Only the end'],
    [`edit/${id}`, 'Kept as they are'],
    [`automations/${id}`, 'the cause\\s*$'],
  ]) {
    await page.goto(`${http.url}/${address}`);
    await see(new RegExp(text));
    const clipped = await page
      .locator('.card')
      .evaluateAll((cards) => cards.filter((card) => card.scrollWidth > card.clientWidth).length);
    expect([address, clipped]).toEqual([address, 0]);
  }
  const hiddenBelow = await page.locator('.notice pre').evaluate((box) => {
    const text = document.createRange();
    text.selectNodeContents(box);
    return text.getBoundingClientRect().bottom - box.getBoundingClientRect().bottom;
  });
  expect(hiddenBelow).toBeLessThanOrEqual(0);
});

test('the open page of an automation that is deleted leads to its runs', async () => {
  await stack.matins.automations.delete(await page.locator('h1').textContent());
  await follow('its runs');
  expect(await page.locator('tbody .status').textContent()).toBe('failed');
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

test('Back returns to the same place in a list', async () => {
  await page.goto(http.url);
  await page.getByText('Page 1 of 2').scrollIntoViewIfNeeded();
  await until(async () => (await page.getByText('no result yet').count()) > 20);
  const last = page.locator('tbody th a').last();
  await last.click();
  await see('Median lateness');
  await page.goBack();
  await see('Page 1 of 2');
  await until(() => page.evaluate('scrollY > 0'));
  expect((await last.boundingBox()).y).toBeLessThan(700);
});

test('a server that is silent does not pass for healthy, and a form loads once it answers again', async () => {
  const other = await browser.newPage({ storageState: await page.context().storageState() });
  await other.clock.install();
  await other.goto(`${http.url}/automations/local/full`);
  await other.getByText('Scheduler healthy').waitFor();
  await other.getByRole('link', { name: 'Edit' }).waitFor();
  await other.route('**/api/**', () => undefined);
  await other.getByRole('link', { name: 'Edit' }).click();
  const later = (text: string) =>
    until(async () => {
      await other.clock.fastForward(10_000);
      return other.getByText(text).first().isVisible();
    });
  await later('No connection');
  await later('Matins does not answer');
  await other.unrouteAll();
  await later('Edit local/full');
  expect(await other.getByLabel('Name', { exact: true }).inputValue()).toBe('full');
  await other.close();
});

test('a page whose server has gone says so', async () => {
  await page.goto(`${http.url}/?q=site`);
  await see('100%');
  await http.close();
  await press('Run site/write');
  await see('No connection');
  expect(await page.getByRole('alert').first().textContent()).toContain('Matins does not answer');
});
