import { useLayoutEffect, useState } from 'preact/hooks';
import { changesOf, type Draft, type DraftProps } from './draft';

interface Unsaved extends DraftProps {
  /** The form opened with changes from an earlier visit. */
  restored: boolean;
  forget: () => void;
}

/** A draft whose changes outlast a link, Back, a reload and a new sign-in, for as long as the tab is open. */
export function useUnsaved(key: string, original: Draft): Unsaved {
  const [earlier] = useState(() => Object.entries(JSON.parse(sessionStorage.getItem(key) ?? '{}') as object));
  const [draft, setDraft] = useState<Draft>({
    ...original,
    ...Object.fromEntries(earlier.map(([field, value]) => [field, value ?? undefined])),
  });
  useLayoutEffect(() => sessionStorage.setItem(key, JSON.stringify(changesOf(original, draft))), [draft]);
  return {
    draft,
    change: (fields) => setDraft((current) => ({ ...current, ...fields })),
    restored: earlier.length > 0,
    forget: () => sessionStorage.removeItem(key),
  };
}
