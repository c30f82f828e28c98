/** One finding. `unused` is something missing that no automation needs. */
export interface Check {
  name: string;
  status: 'ok' | 'unused' | 'warning' | 'problem';
  detail: string;
  fix?: string;
}

export const ok = (name: string, detail: string): Check => ({ name, status: 'ok', detail });
export const warning = (name: string, detail: string, fix: string): Check => ({ name, status: 'warning', detail, fix });
export const problem = (name: string, detail: string, fix: string): Check => ({ name, status: 'problem', detail, fix });

/** Messages written for a run's record give the cause in their first sentence, and the fix in the rest. */
export function fromMessage(name: string, status: Check['status'], message: string): Check {
  const [detail = message, ...rest] = message.split(/(?<=\.) (?=[A-Z])/);
  return { name, status, detail, fix: rest.join(' ') || undefined };
}
