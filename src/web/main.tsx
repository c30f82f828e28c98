import { render, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Health } from '../model/insight';
import { AlertsPage } from './pages/alerts';
import { AutomationPage } from './pages/automation';
import { AutomationForm, EditPage } from './pages/edit';
import { RunPage } from './pages/run';
import { RunsPage } from './pages/runs';
import { SchedulesPage } from './pages/schedules';
import { Toasts } from './parts/action';
import { Notices, TopBar } from './parts/top';
import { useRemote } from './remote';
import { idIn, useAddress } from './router';
import './styles/base.css';
import './styles/layout.css';
import './styles/parts.css';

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

  // After a link, the keyboard goes on from the new page's top, as it would after a load.
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [pathname]);
  return (
    <>
      <TopBar section={section} status={status} />
      <main key={pathname} ref={main} tabIndex={-1}>
        <Notices health={health} />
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
