import { useEffect, useState } from 'preact/hooks';

const segment = (id: string): string => encodeURIComponent(id).replace(/%2F|%40|%3A/g, decodeURIComponent);

export const automationPage = (id: string): string => `/automations/${segment(id)}`;
export const editPage = (id: string): string => `/edit/${segment(id)}`;
export const runPage = (id: string): string => `/runs/${segment(id)}`;

/** A damaged address is taken as it is, so that the page can say that there is no such thing. */
export function idIn(segments: string[]): string {
  try {
    return decodeURIComponent(segments.join('/'));
  } catch {
    return segments.join('/');
  }
}

export function navigate(url: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', url);
  dispatchEvent(new PopStateEvent('popstate'));
  if (!replace) scrollTo(0, 0);
}

function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest('a');
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (modified || !link?.getAttribute('href')?.startsWith('/') || link.target) return;
  event.preventDefault();
  navigate(link.href);
}

export function useAddress(): URL {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    addEventListener('popstate', () => setHref(location.href));
    addEventListener('click', followLink);
  }, []);
  return new URL(href);
}
