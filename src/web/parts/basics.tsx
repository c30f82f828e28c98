import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Health } from '../../model/insight';
import type { Problem } from '../../protocol/problems';
import { path } from '../api';
import { clock, relative, withClocks } from '../format';
import type { Remote } from '../remote';

export interface Parent {
  children?: ComponentChildren;
}

/** Matins's messages put commands in backticks. */
export const Prose = ({ text }: { text: string }): VNode => (
  <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : withClocks(part)))}</>
);

export const Ago = ({ at }: { at: string }): VNode => (
  <time dateTime={at} title={clock(at)}>
    {relative(at)}
  </time>
);

export const When = ({ at }: { at: string }): VNode => (
  <>
    <Ago at={at} />
    <small>{clock(at)}</small>
  </>
);

export function Problems({ problems }: { problems?: Problem[] }): VNode | null {
  if (!problems?.length) return null;
  const everywhere = problems.some(({ code }) => code === 'unavailable' || code === 'unauthorized');
  return (
    <div class={`notice bad ${everywhere ? 'everywhere' : ''}`} role="alert">
      {problems.map(({ path: field, message }) => (
        <p>
          {field && <b>{field}: </b>}
          <Prose text={message} />
        </p>
      ))}
    </div>
  );
}

export function Loaded<T>({
  remote,
  children,
}: {
  remote: Remote<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  return (
    <>
      <Problems problems={remote.problems} />
      {remote.data === undefined ? !remote.problems && <p class="loading">Loading…</p> : children(remote.data)}
    </>
  );
}

export const Empty = ({ title, children }: Parent & { title: string }): VNode => (
  <div class="empty">
    <h3>{title}</h3>
    {children}
  </div>
);

export function PageHead({
  title,
  above,
  beside,
  children,
}: Parent & { title: string; above?: VNode; beside?: VNode }): VNode {
  useEffect(() => void (document.title = `${title} · Matins`), [title]);
  return (
    <header class="page-head">
      {above && <p class="above">{above}</p>}
      <h1>{title}</h1>
      {beside}
      <div class="actions">{children}</div>
    </header>
  );
}

export const Card = ({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): VNode => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside && <div class="aside">{aside}</div>}
    </header>
    {children}
  </section>
);

export const Figure = ({ label, note, children }: Parent & { label: string; note?: ComponentChildren }): VNode => (
  <div>
    <dt>{label}</dt>
    <dd>
      <strong>{children}</strong>
      <small>{note}</small>
    </dd>
  </div>
);

/** A record's URL comes from a forge, so only a web address becomes a link. */
export const Outside = ({ href, children }: Parent & { href?: string | null }): VNode | null =>
  href && /^https?:\/\//.test(href) ? (
    <a class="outside" href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : null;

export const InTemporal = ({ id, health }: { id: string; health?: Health }): VNode => (
  <Outside
    href={
      health?.server.uiUrl &&
      health.server.uiUrl.replace(/\/$/, '') + path`/namespaces/${health.server.namespace}/workflows/${id}`
    }
  >
    Open in Temporal
  </Outside>
);
