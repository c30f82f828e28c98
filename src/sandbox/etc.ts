import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readIfThere } from '../host/files';
import { hostFiles, isWithin, trace } from './paths';

/** A link to the job's HOME, so that one passwd file serves every job. */
export const PASSWD_HOME = '/run/home';

/** What programs need of /etc. The rest, with its units, crontabs and environment files, stays outside. */
const WANTED = new RegExp(
  `^(${[
    'alternatives|ld\\.so\\..*|ld-musl.*|localtime|timezone|locale\\..*|os-release|lsb-release|debian_version|shells',
    'ssl|pki|ca-certificates.*|crypto-policies|gnutls|ssh|protocols|services|gai\\.conf|host\\.conf',
    'mime\\.types|magic.*|terminfo|fonts|inputrc|profile|papersize|groff|texmf|ImageMagick.*|chromium.*|firefox.*',
    'gitconfig|gitattributes|npmrc|pip\\.conf|gemrc|python.*|perl|php|R|\\.?java.*|maven|mono|dotnet|clang.*|dpkg',
  ].join('|')})$`,
);
/** Hundreds of public links each, so they are mounted and not copied. */
const MOUNTED = ['/etc/alternatives', '/etc/ssl/certs'];

function writtenFiles(): Record<string, string> {
  const search = readIfThere('/etc/resolv.conf')?.match(/^(search|domain|options)\s.*$/gm) ?? [];
  return {
    passwd: `root:x:0:0::/root:/bin/sh\nmatins:x:1000:1000:Matins:${PASSWD_HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: 'root:x:0:\nmatins:x:1000:\nnogroup:x:65534:\n',
    'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
    hosts: `127.0.0.1 localhost matins\n${readIfThere('/etc/hosts') ?? ''}`,
    // slirp4netns passes this address on to the host's resolver, also to one on the host's loopback.
    'resolv.conf': ['nameserver 10.0.2.3', ...search, ''].join('\n'),
  };
}

/**
 * The /etc that jobs see: a copy of what anybody may read of the wanted parts. A mount of the real one would show a
 * root worker's jobs all that root may read, and a cover over /etc/shadow falls off when that file is replaced.
 */
export class EtcCopy {
  private readonly versions = new Map<string, string>();
  private readonly mounted = new Set<string>();

  constructor(private readonly folder: string) {}

  /** Brings the copy up to date, in place since jobs may be using it, and returns bwrap's arguments for it. */
  refresh(): string[] {
    mkdirSync(this.folder, { recursive: true });
    for (const name of hostFiles.list('/etc')) if (WANTED.test(name)) this.copy(name);
    for (const [name, text] of Object.entries(writtenFiles())) this.put(name, text, (to) => writeFileSync(to, text));
    const mounts = [...this.mounted].filter(existsSync).flatMap((path) => ['--ro-bind', path, path]);
    return ['--ro-bind', this.folder, '/etc', ...mounts];
  }

  has(path: string): boolean {
    return isWithin(path, '/etc') && hostFiles.kind(join(this.folder, relative('/etc', path))) !== undefined;
  }

  /** The copy is read-only in a sandbox, so whatever is to be mounted within it needs its place made beforehand. */
  makePlaceFor(mount: string): void {
    const traced = trace(mount, hostFiles);
    for (const path of traced ? [...traced.links.map((link) => link.path), traced.real] : []) {
      if (!isWithin(path, '/etc') || this.has(path)) continue;
      const place = join(this.folder, relative('/etc', path));
      const kind = hostFiles.kind(path);
      mkdirSync(kind === 'folder' ? place : dirname(place), { recursive: true });
      if (typeof kind === 'object') symlinkSync(kind.link, place);
      else if (kind !== 'folder') writeFileSync(place, '');
    }
  }

  private copy(name: string): void {
    const source = join('/etc', name);
    const stat = lstatSync(source, { throwIfNoEntry: false });
    if (!stat || !(stat.mode & 0o004)) return;
    const version = `${stat.ino} ${stat.ctimeMs}`;
    if (stat.isSymbolicLink()) this.put(name, version, (to) => symlinkSync(readlinkSync(source), to));
    if (stat.isFile()) this.put(name, version, (to) => writeFileSync(to, readFileSync(source), { mode: stat.mode }));
    if (!stat.isDirectory()) return;
    mkdirSync(join(this.folder, name), { recursive: true });
    const entries = hostFiles.list(source);
    const isPublic = (entry: string): boolean => (lstatSync(join(source, entry)).mode & 0o004) !== 0;
    if (MOUNTED.includes(source) && entries.every(isPublic)) return void this.mounted.add(source);
    this.mounted.delete(source);
    for (const entry of entries) this.copy(join(name, entry));
  }

  private put(name: string, version: string, write: (file: string) => void): void {
    if (this.versions.get(name) === version) return;
    const draft = join(this.folder, `.draft-${performance.now()}`);
    write(draft);
    renameSync(draft, join(this.folder, name));
    this.versions.set(name, version);
  }
}
