import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export function launchBrowser() {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.MATINS_TEST_BROWSER ?? onPath.find((file) => existsSync(file));
  if (!executablePath)
    throw new Error('Install `chromium`, or set MATINS_TEST_BROWSER to a Chromium or Chrome program.');
  return chromium.launch({ executablePath });
}
