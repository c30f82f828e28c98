import { mountArguments } from '../../src/sandbox/mounts';
import { type FileView, isWithin } from '../../src/sandbox/paths';
import { findToolchain } from '../../src/sandbox/toolchain';

const home = (text) => text.replaceAll('~', '/home/u');

/** As `ls -F` shows them: `name*` is a program and `name -> target` a link. */
function view(listing): FileView {
  const entries = new Map<string, ReturnType<FileView['kind']>>();
  for (const line of listing.map(home)) {
    const [path, link] = line.replace(/\*$/, '').split(' -> ');
    entries.set(path, link ? { link } : line.endsWith('*') ? 'program' : 'file');
  }
  const below = (folder) => [...entries.keys()].filter((path) => path.startsWith(`${folder}/`));
  return {
    kind: (path) => entries.get(path) ?? (path === '/' || below(path).length > 0 ? 'folder' : undefined),
    list: (folder) => [...new Set(below(folder).map((path) => path.slice(folder.length + 1).split('/')[0]))],
  };
}

const PRIVATE = [
  ...['~/.ssh/id_ed25519', '~/.npmrc', '~/.cargo/credentials.toml', '~/.local/share/keyrings/login', '~/project/.env'],
  ...['~/project/src/main.ts', '~/.nvm/versions/node/v20/etc/npmrc', '~/conda/.condarc', '~/scripts/notes.txt'],
];

test.each([
  ['nvm', '~/.nvm/versions/node/v20/bin', ['~/.nvm/versions/node/v20/bin/node*', '~/.nvm/versions/node/v20/lib/x.js']],
  ['pyenv', '~/.pyenv/shims', ['~/.pyenv/shims/python*', '~/.pyenv/versions/3/bin/python*']],
  ['volta', '~/.volta/bin', ['~/.volta/bin/node*', '~/.volta/tools/image/node/20/bin/node*']],
  ['asdf', '~/.asdf/shims', ['~/.asdf/shims/ruby*', '~/.asdf/installs/ruby/3/bin/ruby*', '~/.tool-versions']],
  ['rustup', '~/.cargo/bin', ['~/.cargo/bin/cargo*', '~/.rustup/toolchains/stable/bin/cargo*']],
  ['conda', '~/conda/condabin', ['~/conda/condabin/conda*', '~/conda/conda-meta/history', '~/conda/envs/a/bin/R*']],
  ['a linked program', '~/.local/bin', ['~/.local/bin/a -> ../share/a/versions/1', '~/.local/share/a/versions/1*']],
  [
    'a linked venv and its interpreter',
    '~/.local/bin',
    [
      ...['~/.local/bin/a -> ~/.local/share/uv/tools/a/bin/a', '~/.local/share/uv/tools/a/bin/a*'],
      ...['~/.local/share/uv/tools/a/pyvenv.cfg', '~/.local/share/uv/tools/a/bin/python -> ~/py/bin/python'],
      ...['~/py/bin/python*', '~/py/lib/os.py'],
    ],
  ],
  [
    "a project's packages",
    '~/project/node_modules/.bin',
    [
      '~/project/node_modules/.bin/a -> ../a/cli.js',
      '~/project/node_modules/a/cli.js*',
      '~/project/node_modules/b/b.js',
    ],
  ],
  ['a link from the system', '/usr/bin', ['/usr/bin/a -> /opt/a/a', '/opt/a/a*', '/opt/a/a.pak']],
  ['loose scripts', '~/scripts:~/bin', ['~/scripts/deploy*', '~/bin/tidy*']],
  ['private folders', '/:~:~/.ssh:~/.local/share:~/project:~/.cargo:.:bin', []],
])('a PATH with %s shows what it needs and nothing private', (_, path, needed) => {
  const { paths, hidden } = findToolchain(home(path), home('~'), view([...PRIVATE, ...needed]));
  const shows = (line) => {
    const file = home(line).replace(/\*$| -> .*/, '');
    return ['/usr', ...paths].some((folder) => isWithin(file, folder)) && !hidden.includes(file);
  };
  expect(needed.filter((file) => !shows(file))).toEqual([]);
  expect(PRIVATE.filter(shows)).toEqual([]);
});

test('a version manager is told where it lives, and links on the way are made again', () => {
  const files = view(['/home -> /data', '/data/u/.cargo/bin/cargo*', '/data/u/.rustup/settings.toml']);
  expect(findToolchain(home('~/.cargo/bin'), home('~'), files)).toMatchObject({
    env: { RUSTUP_HOME: '/data/u/.rustup' },
    links: [{ path: '/home', target: '/data' }],
  });
});

test('links in a folder that stages write to are not followed', () => {
  const files = view(['/run1/bin/a -> ~/tools/bin/a', '/run1/more -> ~/tools/bin', '~/tools/bin/a*']);
  const toolchain = findToolchain('/run1/bin:/run1/more', home('~'), files, (path) => isWithin(path, '/run1'));
  expect(toolchain.paths).toEqual([]);
  const mounts = [{ path: '/run1', writable: true }, { path: '/run1/more' }];
  const plan = { mounts, hidden: [], toolchain, home: home('~'), isInEtc: () => false };
  expect(() => mountArguments(plan, files)).toThrow('/run1/more is a link');
});
