// Makes dist/ and the hub's static/trackside.js from src/. They are committed, so that neither
// `npm install` nor `cargo install` has to build them. With --check it fails if any is stale.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';

const HERE = import.meta.dirname;
const DIST = join(HERE, 'dist');
const STATIC = join(HERE, '../../static');
const NOTE = '// Made from sdk/js/src by `npm run build`. Do not edit.';

/**
 * @param {import('rollup').RollupOptions} input
 * @param {import('rollup').OutputOptions} output
 * @returns {Promise<Array<[string, string]>>} each file's name and text
 */
async function bundle(input, output) {
  const onwarn = (/** @type {{ message: string }} */ { message }) => {
    throw new Error(message);
  };
  const built = await rollup({ external: [/^node:/, 'react'], onwarn, ...input });
  const { output: chunks } = await built.generate({
    minifyInternalExports: false,
    hoistTransitiveImports: false,
    ...output,
  });
  return chunks.map((chunk) => [chunk.fileName, 'code' in chunk ? chunk.code : '']);
}

/**
 * @param {string} compiled the folder of tsc's output
 * @returns {Promise<Map<string, string>>} each file's path and text
 */
async function build(compiled) {
  const [[, thread]] = await bundle({ input: join(compiled, 'sender/thread.js') }, { format: 'cjs' });
  const lines = JSON.stringify(thread.split('\n'), null, 2);
  writeFileSync(join(compiled, 'sender/thread-source.js'), `export const THREAD_SOURCE = ${lines}.join('\\n');`);

  /** @param {Record<string, string>} entries @param {string} ending */
  const inputs = (entries, ending) =>
    Object.fromEntries(Object.entries(entries).map(([name, source]) => [name, join(compiled, source + ending)]));
  /** @param {string} folder @param {Record<string, string>} entries */
  const make = async (folder, entries) => {
    const banner = ({ name = '' }) => (name === 'react' ? `${NOTE}\n'use client';` : NOTE);
    const code = await bundle({ input: inputs(entries, '.js') }, { banner, chunkFileNames: 'shared/[name].js' });
    const typed = { input: inputs(entries, '.d.ts'), plugins: [dts()] };
    const types = await bundle(typed, { banner: NOTE, chunkFileNames: 'shared/[name].ts' });
    return [...code, ...types].map(([name, text]) => /** @type {const} */ ([join(folder, name), text]));
  };
  return new Map([
    ...(await make(DIST, { index: 'index', node: 'node', bullmq: 'bullmq', react: 'react' })),
    ...(await make(STATIC, { trackside: 'hosted' })),
  ]);
}

const compiled = mkdtempSync(join(tmpdir(), 'trackside-js-'));
try {
  execFileSync(join(HERE, 'node_modules/.bin/tsc'), ['--project', HERE, '--outDir', compiled], { stdio: 'inherit' });
  const files = await build(compiled);
  const present = existsSync(DIST) ? readdirSync(DIST, { recursive: true, encoding: 'utf8' }) : [];
  const spare = present.map((name) => join(DIST, name)).filter((path) => /\.[jt]s$/.test(path) && !files.has(path));
  const stale = [...files].filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text);

  if (process.argv.includes('--check')) {
    for (const path of [...spare, ...stale.map(([path]) => path)]) {
      console.error(`${relative('.', path)} is stale. Run \`npm run build\` in sdk/js.`);
      process.exitCode = 1;
    }
  } else {
    spare.forEach((path) => rmSync(path));
    for (const [path, text] of stale) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }
} finally {
  rmSync(compiled, { recursive: true });
}
