// Makes static/built/ from src/, and the API's types from schema/openapi.json. Both are committed, so
// that `cargo install` needs no Node.js. --check fails if any is stale; --watch builds at each change.
import { existsSync, mkdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import openapiTypes, { astToString } from 'openapi-typescript';

const HERE = import.meta.dirname;
const BUILT = join(HERE, '../static/built');
const BUNDLED_LIBRARIES = ['preact', 'anser'];

/** @typedef {Array<[path: string, text: string]>} Files */

/** @returns {Promise<Files>} */
async function types() {
  const description = JSON.parse(readFileSync(join(HERE, '../schema/openapi.json'), 'utf8'));
  // Without the descriptions, a change of wording in the API does not make the types stale.
  const text = astToString(await openapiTypes(description, { defaultNonNullable: false }), {
    formatOptions: { removeComments: true },
  });
  const note = '// Made from schema/openapi.json by `npm run build`. Do not edit.';
  return [[join(HERE, 'src/dashboard/hub/schema.d.ts'), `${note}\n${text}`]];
}

/** @returns {Promise<Files>} */
async function bundles() {
  const note = '/* Made from pages/src by `npm run build`. Do not edit. See licences.txt. */';
  const { outputFiles } = await build({
    absWorkingDir: HERE,
    entryPoints: { dashboard: 'src/dashboard/main.tsx', explorer: 'src/explorer/main.tsx' },
    outdir: BUILT,
    bundle: true,
    format: 'esm',
    minify: !process.argv.includes('--watch'),
    lineLimit: 200,
    banner: { js: note, css: note },
    write: false,
    plugins: [
      {
        name: 'the client that the hub serves',
        setup: (it) => it.onResolve({ filter: /^trackside$/ }, () => ({ path: '../trackside.js', external: true })),
      },
    ],
  });
  const licences = BUNDLED_LIBRARIES.map(
    (name) => `${name}\n\n${readFileSync(join(HERE, 'node_modules', name, 'LICENSE'), 'utf8')}`,
  );
  return [...outputFiles.map(({ path, text }) => [path, text]), [join(BUILT, 'licences.txt'), licences.join('\n\n')]];
}

/** @param {Files} files */
function update(files) {
  for (const [path, text] of files) {
    if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
    if (process.argv.includes('--check')) {
      console.error(`${relative(join(HERE, '..'), path)} is stale. Run \`npm run build\` in pages/.`);
      process.exitCode = 1;
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }
}

update([...(await types()), ...(await bundles())]);
if (process.argv.includes('--watch')) {
  // esbuild has printed its errors already.
  watch(join(HERE, 'src'), { recursive: true }, () => bundles().then(update, () => {}));
}
