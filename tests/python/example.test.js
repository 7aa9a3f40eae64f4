// examples/celery, started by its one command and used in a browser.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { becomes, downloaded, openPage, shows } from '../browser/pages.js';
import { startChild } from '../support/child.js';
import { ROOT, tempDir } from '../support/folders.js';
import { freePort, isListening } from '../support/ports.js';
import { TRACKSIDE_BIN } from '../support/programs.js';
import { defer } from '../support/scope.js';
import { PYTHON, PYTHON_ENV } from './python.js';

const file = { after };
const port = await freePort();
const env = { ...PYTHON_ENV, PYTHON, PORT: `${port}`, TRACKSIDE_BIN, TMPDIR: tempDir(file) };
const example = startChild(file, join(ROOT, 'examples/celery/start'), [], { env });
// Its services are in process groups of their own, which a kill would leave behind.
defer(file, () => example.stop());
const [, site] = await example.printed(/Open (\S+)/);
const [, hubUrl] = await example.printed(/dashboard is at (\S+),/);

async function signIn(t, customer) {
  const page = await openPage(t, site);
  await page.getByRole('button', { name: `Sign in as ${customer}` }).click();
  await page.getByRole('heading', { name: `Reports of ${customer}` }).waitFor();
  return page;
}

test('a customer watches, cancels and downloads their own jobs, and another sees none of them', async (t) => {
  const [acme, globex] = [await signIn(t, 'acme'), await signIn(t, 'globex')];
  const newest = acme.getByRole('article').first();
  await shows(acme.locator('main'), 'You have no reports.');

  await acme.getByRole('button', { name: 'Export a short report' }).click();
  await shows(newest.getByRole('status'), 'Completed');
  const finished = await newest.getByRole('link').textContent();
  const rows = (await downloaded(newest.getByRole('button', { name: 'Download' }))).trimEnd().split('\n');
  assert.deepEqual([rows.length, rows[0], rows[100]], [101, 'customer,order,amount', 'acme,100,200']);

  await acme.getByRole('button', { name: 'Export a long report' }).click();
  await shows(newest.getByRole('status'), 'Running');
  await becomes(async () => Number(await newest.getByRole('progressbar').getAttribute('value')) > 10, true);
  const running = await newest.getByRole('link').textContent();

  const statusFor = async (page, method, path) => {
    const authorization = `Bearer ${await (await page.request.get(`${site}/token`)).text()}`;
    return (await fetch(`${hubUrl}/v1/runs/${path}`, { method, headers: { authorization } })).status;
  };
  for (const path of [running, `${finished}/files/acme/${finished}.csv`]) {
    assert.deepEqual([await statusFor(acme, 'GET', path), await statusFor(globex, 'GET', path)], [200, 404]);
  }
  assert.equal(await statusFor(globex, 'POST', `${running}/cancel`), 404);
  await shows(globex.locator('main'), 'You have no reports.');
  await globex.goto(`${site}/?run=${running}`);
  await shows(globex.locator('main'), 'You have no such report.');

  await newest.getByRole('button', { name: 'Cancel' }).click();
  await becomes(() => acme.getByRole('status').allTextContents(), ['Cancelled', 'Completed']);
  assert.equal(await globex.getByRole('article').count(), 0);

  await acme.getByRole('link', { name: finished }).click();
  await shows(acme.getByRole('article'), 'Completed', 'Save: Completed');
});

test('it stops all that it started', async () => {
  assert.equal((await example.stop()).code, 0);
  assert.deepEqual([await isListening(port), await isListening(Number(new URL(hubUrl).port))], [false, false]);
});
