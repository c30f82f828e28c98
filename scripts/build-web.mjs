import { build } from 'esbuild';

/** Bundles the dashboard into dist/web. It loads nothing else, from any host. */
export async function buildWeb() {
  await build({
    entryPoints: ['src/web/main.tsx', 'src/web/index.html', 'src/web/icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/web',
    bundle: true,
    minify: true,
    target: 'es2022',
    logLevel: 'warning',
  });
}
