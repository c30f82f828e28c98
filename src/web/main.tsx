import { render, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Health } from '../model/insight';
import { type Remote, useRemote } from './api';
import { AlertsPage } from './pages/alerts';
import { AutomationPage } from './pages/automation';
import { AutomationForm, EditPage } from './pages/edit';
import { RunPage } from './pages/run';
import { RunsPage } from './pages/runs';
import { SchedulesPage } from './pages/schedules';
import { Prose, Toasts } from './parts/basics';
import { Holds } from './parts/morning';
import { Status } from './parts/status';
import { idIn, useAddress } from './router';
import './styles/base.css';
import './styles/layout.css';
import './styles/parts.css';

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
  if (problems) return <Status state="failed">No connection</Status>;
  if (!data) return <Status state="pending">Checking the scheduler</Status>;
  return (
    <Status state={data.healthy ? 'succeeded' : 'failed'}>
      {data.healthy ? 'Scheduler healthy' : 'Scheduler unwell'}
    </Status>
  );
}

function pageAt(section: string, id: string, query: URLSearchParams, health?: Health): VNode {
  if (section === 'new') return <AutomationForm />;
  if (section === 'alerts') return <AlertsPage />;
  if (section === 'runs') return id ? <RunPage id={id} health={health} /> : <RunsPage query={query} />;
  if (id) return section === 'edit' ? <EditPage id={id} /> : <AutomationPage id={id} health={health} />;
  return <SchedulesPage query={query} health={health} />;
}

function App(): VNode {
  const { pathname, searchParams } = useAddress();
  const [, section = '', ...rest] = pathname.split('/');
  const status = useRemote<'status'>('/status', { everyMs: 5000 });
  const health = status.data;
  const tab = section === 'runs' || section === 'alerts' ? section : '';
  const current = (name: string): 'page' | undefined => (name === tab ? 'page' : undefined);

  // After a link, the keyboard goes on from the new page's top, as it would after a load.
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [pathname]);
  return (
    <>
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
            Alerts {Boolean(health?.openAlerts) && <span class="count">{health?.openAlerts}</span>}
          </a>
        </nav>
        <Pulse {...status} />
        <ThemeButton />
      </header>
      <main key={pathname} ref={main} tabIndex={-1}>
        {health?.problems.map((problem) => (
          <div class="notice bad" role="alert">
            <p>
              <b>The scheduler needs you.</b> <Prose text={problem} />
            </p>
          </div>
        ))}
        <Holds health={health} />
        {pageAt(section, idIn(rest), searchParams, health)}
      </main>
      <Toasts />
    </>
  );
}

addEventListener('keydown', (event) => {
  const search = document.querySelector<HTMLInputElement>('input[type=search]');
  if (event.key !== '/' || !search || (event.target as Element).matches('input, textarea, select')) return;
  event.preventDefault();
  search.focus();
});

render(<App />, document.body.appendChild(document.createElement('div')));
