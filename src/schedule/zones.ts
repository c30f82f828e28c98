import { refusal } from '../protocol/problems';
import { nearest } from '../text/spelling';
import { quote } from '../text/wording';
import { cached } from './cache';
import { toWall } from './clock';

/** Intl still lists these zones under names that IANA has retired. */
const RENAMED = new Map([
  ['Africa/Asmera', 'Africa/Asmara'],
  ['America/Buenos_Aires', 'America/Argentina/Buenos_Aires'],
  ['America/Catamarca', 'America/Argentina/Catamarca'],
  ['America/Coral_Harbour', 'America/Atikokan'],
  ['America/Cordoba', 'America/Argentina/Cordoba'],
  ['America/Godthab', 'America/Nuuk'],
  ['America/Indianapolis', 'America/Indiana/Indianapolis'],
  ['America/Jujuy', 'America/Argentina/Jujuy'],
  ['America/Louisville', 'America/Kentucky/Louisville'],
  ['America/Mendoza', 'America/Argentina/Mendoza'],
  ['Asia/Calcutta', 'Asia/Kolkata'],
  ['Asia/Katmandu', 'Asia/Kathmandu'],
  ['Asia/Rangoon', 'Asia/Yangon'],
  ['Asia/Saigon', 'Asia/Ho_Chi_Minh'],
  ['Atlantic/Faeroe', 'Atlantic/Faroe'],
  ['Europe/Kiev', 'Europe/Kyiv'],
  ['Pacific/Enderbury', 'Pacific/Kanton'],
  ['Pacific/Ponape', 'Pacific/Pohnpei'],
  ['Pacific/Truk', 'Pacific/Chuuk'],
]);

/** Intl takes many of these, but seldom as they are meant: its BST is Dhaka, and its EST has no summer time. */
const ABBREVIATIONS: [RegExp, string][] = [
  [/^e[sd]?t$/i, 'America/New_York'],
  [/^c[sd]?t$/i, 'America/Chicago'],
  [/^m[sd]?t$/i, 'America/Denver'],
  [/^p[sd]?t$/i, 'America/Los_Angeles'],
  [/^bst$/i, 'Europe/London'],
  [/^cest$/i, 'Europe/Berlin'],
  [/^ist$/i, 'Asia/Kolkata'],
  [/^jst$/i, 'Asia/Tokyo'],
  [/^ae[sd]?t$/i, 'Australia/Sydney'],
];
const THREE_LETTER_ZONES = /^(utc|uct|gmt|cet|eet|met|wet|hst|prc|roc|rok)$/i;

const currentName = (zone: string): string => RENAMED.get(zone) ?? zone;

/** `UTC`, then every zone by its current name. */
export function listZones(): string[] {
  const zones = new Set(Intl.supportedValuesOf('timeZone').map(currentName));
  zones.delete('UTC');
  return ['UTC', ...[...zones].sort()];
}

function resolve(name: string): string | undefined {
  if (name.toUpperCase() === 'UTC') return 'UTC';
  // Newer Nodes also take bare offsets, which would make a recipe valid on one worker and not on another.
  if (!/^[a-z]/i.test(name) || (name.length === 3 && !THREE_LETTER_ZONES.test(name))) return undefined;
  // Intl's list is there at once, while its first formatter takes 10 ms.
  if (Intl.supportedValuesOf('timeZone').includes(name)) return currentName(name);
  try {
    return currentName(new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    return undefined;
  }
}

function suggestZone(name: string): string | undefined {
  const meant = ABBREVIATIONS.find(([pattern]) => pattern.test(name));
  if (meant) return meant[1];
  const zones = listZones();
  const cityOf = (zone: string): string => zone.slice(zone.lastIndexOf('/') + 1);
  const city = nearest(cityOf(name), zones.map(cityOf));
  return zones.find((zone) => cityOf(zone) === city) ?? nearest(name, zones);
}

/** The zone's current IANA name in its usual letter case. Throws `unknown_timezone`. */
export const canonicalZone: (name: string) => string = cached(1000, (name) => {
  const text = typeof name === 'string' ? name.trim() : '';
  const zone = resolve(text);
  if (zone) return zone;
  const suggestion = text === '' || /\d/.test(text) ? undefined : suggestZone(text);
  const fix = suggestion ? `Did you mean "${suggestion}"?` : 'Use one such as "Europe/Berlin" or "UTC".';
  throw refusal('unknown_timezone', `${quote(name)} is not the IANA name of a place's time zone. ${fix}`);
});

/** Each of these knows the abbreviations of its own part of the world only. */
const LOCALES = ['en-US', 'en-GB', 'en-AU', 'en-IN'];
const zoneNamer = cached(400, (key: string) => {
  const [locale, timeZone] = key.split(' ');
  return new Intl.DateTimeFormat(locale, { timeZone, timeZoneName: 'short' });
});

function abbreviation(instant: number, zone: string): string {
  if (zone === 'UTC') return zone;
  let name = zone;
  for (const locale of LOCALES) {
    const parts = zoneNamer(`${locale} ${zone}`).formatToParts(instant);
    name = parts.find((part) => part.type === 'timeZoneName')?.value ?? name;
    if (!/\d/.test(name)) break;
  }
  return name;
}

/** As `Mon 2027-01-04 09:00 CET`, or with `GMT+9` where the zone has no well-known abbreviation. */
export function formatLocal(ms: number, zone: string): string {
  const name = canonicalZone(zone);
  return `${formatWall(toWall(ms, name))} ${abbreviation(ms, name)}`;
}

/** A clock reading, as `Mon 2027-01-04 09:00`. */
export function formatWall(wall: number): string {
  const date = new Date(wall);
  return `${date.toUTCString().slice(0, 3)} ${date.toISOString().slice(0, 16).replace('T', ' ')}`;
}
