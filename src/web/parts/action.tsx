import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { problemsOf } from '../api';
import { refresh } from '../remote';
import { type Parent, Prose } from './basics';

const TOAST = 'matins:toast';

interface Toast {
  content: ComponentChildren;
  failed?: boolean;
}

const toast = (detail: Toast | undefined): void => void dispatchEvent(new CustomEvent(TOAST, { detail }));

export function Toasts(): VNode {
  const [shown, show] = useState<Toast | undefined>(undefined);
  useEffect(() => addEventListener(TOAST, (event) => show((event as CustomEvent<Toast | undefined>).detail)), []);
  useEffect(() => {
    const timer = shown && !shown.failed ? setTimeout(() => show(undefined), 6000) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <div class={`toast ${shown.failed ? 'bad' : ''}`}>
          <p>{shown.content}</p>
          <button onClick={() => show(undefined)}>Dismiss</button>
        </div>
      )}
    </div>
  );
}

interface ActionProps extends Parent {
  /** What it returns is shown for a moment. */
  act: () => Promise<ComponentChildren | void>;
  label?: string;
  kind?: 'primary' | 'danger';
  confirm?: string;
}

/** A button that changes something. It stays focusable while it is busy, and says so when it is refused. */
export function Action({ act, label, kind, confirm: question, children }: ActionProps): VNode {
  const [busy, setBusy] = useState(false);
  async function press(): Promise<void> {
    if (busy || (question && !confirm(question))) return;
    setBusy(true);
    try {
      const content = await act();
      toast(content ? { content } : undefined);
    } catch (error) {
      const messages = problemsOf(error).map(({ message }) => message);
      toast({ failed: true, content: <Prose text={messages.join(' ')} /> });
    }
    setBusy(false);
    refresh();
  }
  return (
    <button type="button" class={kind} aria-label={label} aria-disabled={busy} onClick={() => void press()}>
      {children}
    </button>
  );
}
