// What stands above every page.
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Hold } from '../../model/fleet';
import type { Health } from '../../model/insight';
import { describeTarget } from '../../protocol/control';
import { request, withQuery } from '../api';
import type { Remote } from '../remote';
import { Action } from './action';
import { Prose } from './basics';
import { Status } from './status';

const THEMES = ['auto', 'light', 'dark'];

function ThemeButton(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem('theme') ?? 'auto');
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);
  const label = `Theme: ${theme}`;
  return (
    <button
      class="theme"
      title={label}
      aria-label={label}
      onClick={() => setTheme(THEMES[THEMES.indexOf(theme) + 1] ?? 'auto')}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle
          cx="8"
          cy="8"
          r="6"
          fill={theme === 'dark' ? 'currentColor' : 'none'}
          stroke="currentColor"
          stroke-width="1.4"
        />
        {theme === 'auto' && <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />}
      </svg>
    </button>
  );
}

function Pulse({ data, problems }: Remote<Health>): VNode {
  if (problems)
    return <Status state="failed">{problems[0]?.code === 'unauthorized' ? 'No access' : 'No connection'}</Status>;
  if (!data) return <Status state="pending">Checking the scheduler</Status>;
  return (
    <Status state={data.healthy ? 'succeeded' : 'failed'}>
      {data.healthy ? 'Scheduler healthy' : 'Scheduler unwell'}
    </Status>
  );
}

export function TopBar({ section, status }: { section: string; status: Remote<Health> }): VNode {
  const openAlerts = status.data?.openAlerts;
  const tab = section === 'runs' || section === 'alerts' ? section : '';
  const current = (name: string): 'page' | undefined => (name === tab ? 'page' : undefined);
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src="/assets/icon.svg" alt="" width="24" height="24" />
        Matins
      </a>
      <nav aria-label="Pages">
        <a href="/" aria-current={current('')}>
          Schedules
        </a>
        <a href="/runs" aria-current={current('runs')}>
          Runs
        </a>
        <a href="/alerts" aria-current={current('alerts')}>
          Alerts {Boolean(openAlerts) && <span class="count">{openAlerts}</span>}
        </a>
      </nav>
      <Pulse {...status} />
      <ThemeButton />
    </header>
  );
}

function HoldNotice(hold: Hold): VNode {
  const { repo, tenant, reason } = hold;
  const target = describeTarget(hold);
  const release = async (): Promise<string> => {
    await request(withQuery('/holds', { repo, tenant }), 'DELETE');
    return `The hold on ${target} is lifted.`;
  };
  return (
    <div class="notice warn">
      <p>
        <b>There is a hold on {target}.</b> {reason}
      </p>
      <Action act={release} confirm={`Lift the hold on ${target}?`}>
        Release
      </Action>
    </div>
  );
}

export const Notices = ({ health }: { health?: Health }): VNode => (
  <>
    {health?.problems.map((problem) => (
      <div class="notice bad" role="alert">
        <p>
          <b>The scheduler needs you.</b> <Prose text={problem} />
        </p>
      </div>
    ))}
    {health?.holds.map((hold) => (
      <HoldNotice {...hold} />
    ))}
  </>
);
