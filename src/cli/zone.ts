import { canonicalZone } from '../schedule/zones';

let known: string | undefined;

/** This machine's zone, or UTC where TZ holds something that is no IANA name. */
export function machineZone(): string {
  try {
    return (known ??= canonicalZone(new Intl.DateTimeFormat().resolvedOptions().timeZone));
  } catch {
    return (known = 'UTC');
  }
}
