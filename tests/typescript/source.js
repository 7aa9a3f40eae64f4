import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from '../support/folders.js';

/**
 * One of the package's inner modules, which it does not export.
 * @param {string} path below sdk/js/src
 */
export async function importSource(path) {
  const entryPoints = [join(ROOT, 'sdk/js/src', path)];
  const { outputFiles } = await build({ entryPoints, bundle: true, write: false, format: 'esm', platform: 'node' });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}

/**
 * A page's script, as an application's bundler makes it from the package.
 * @param {string} contents JSX, which may import `trackside` and `trackside/react`
 */
export async function bundleForPage(contents) {
  const dist = join(ROOT, 'sdk/js/dist');
  const { outputFiles } = await build({
    stdin: { contents, loader: 'jsx', resolveDir: import.meta.dirname },
    alias: { trackside: join(dist, 'index.js'), 'trackside/react': join(dist, 'react.js') },
    nodePaths: [join(ROOT, 'tests/node_modules')],
    bundle: true,
    write: false,
    jsx: 'automatic',
  });
  return outputFiles[0].text;
}
