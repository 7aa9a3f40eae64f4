// Starts the dashboard, and shows the view that the address names.
import { h, render } from '../page/dom.js';
import { saveToken, savedToken } from '../page/preferences.js';
import { addressOf, currentAddress } from './address.js';
import { Connection } from './connection.js';
import { showFederation } from './federation/view.js';
import { showFiles } from './files/view.js';
import { banners, topBar } from './frame.js';
import { showHub } from './hub/view.js';
import { empty } from './parts.js';
import { showRun } from './run/view.js';
import { showRuns } from './runs/view.js';
import { signInForm } from './sign-in.js';
import { showTrains } from './trains/list.js';
import { showTrain } from './trains/train.js';
import { Visit } from './visit.js';

/** @type {Map<string, { section: string, show: (visit: Visit) => void, scope?: string }>} */
const VIEWS = new Map([
  ['runs', { section: 'runs', show: showRuns }],
  ['run', { section: 'runs', show: showRun }],
  ['trains', { section: 'trains', show: showTrains }],
  ['train', { section: 'trains', show: showTrain }],
  ['files', { section: 'files', show: showFiles }],
  ['federation', { section: 'federation', show: showFederation, scope: 'admin' }],
  ['hub', { section: 'hub', show: showHub, scope: 'operate' }],
]);

const [top, bannerArea, main] = ['.top', '.banners', 'main'].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/** @type {Connection} */
let connection;
/** @type {Visit | undefined} */
let visit;
let shownView = '';

/** @param {string | undefined} token */
function connect(token) {
  leave();
  connection?.close();
  connection = new Connection(token);
  connection.addEventListener('change', () => {
    if (connection.refusal) askForToken(connection.token && connection.refusal);
    else if (connection.session && !visit) enter();
    drawFrame();
  });
}

function leave() {
  visit?.end();
  visit = undefined;
}

/** @param {string} [refusal] */
function askForToken(refusal) {
  leave();
  connection.close();
  saveToken(undefined);
  document.title = 'Sign in · Trackside';
  /** @type {Parameters<typeof signInForm>[1]} */
  const signIn = (token, remember) => {
    saveToken(token, remember);
    connect(token);
  };
  render(main, signInForm(refusal, signIn));
  main.querySelector('input')?.select();
}

function signOut() {
  saveToken(undefined);
  connect(undefined);
  render(main);
  drawFrame();
}

function drawFrame() {
  const section = VIEWS.get(currentAddress().view)?.section;
  render(top, topBar(connection, section, { signOut, skip: () => main.focus() }));
  render(bannerArea, banners(connection));
  main.toggleAttribute('data-stale', Boolean(visit) && !connection.isUp);
}

function enter() {
  leave();
  const { view, params } = currentAddress();
  const { show, scope } = VIEWS.get(view) ?? {};
  // A change of filters keeps the elements, and so the focus.
  if (view !== shownView) render(main);
  visit = new Visit(main, connection, params);
  if (!show) {
    visit.show('Not found', () =>
      empty('There is no such page', h('a', { href: addressOf('runs') }, 'See the runs')),
    );
  } else if (scope && !connection.may(scope)) {
    visit.show('Not allowed', () =>
      empty(`This page needs the ${scope} scope`, 'Sign in with a token that has it.'),
    );
  } else {
    show(visit);
  }
  if (shownView && !main.contains(document.activeElement)) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownView = view;
}

addEventListener('hashchange', () => {
  if (visit) enter();
  drawFrame();
});
connect(savedToken());
drawFrame();
