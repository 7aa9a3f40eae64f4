// A button that changes something at the hub: it may ask first, and it says how that went.
import { element, h } from '../page/dom.js';
import { reasonFor } from './api.js';

const REPORT_SHOWN_MS = 8000;

/** @typedef {{ title: string, text: string, yes: string, no: string }} Question */

/**
 * @param {Question} question
 * @returns {Promise<boolean>}
 */
function confirmed({ title, text, yes, no }) {
  const buttons = [
    h('button', { value: 'no', autofocus: true }, no),
    h('button.primary', { value: 'yes' }, yes),
  ];
  const body = [h('h2', null, title), h('p', null, text), h('form.actions', { method: 'dialog' }, buttons)];
  const dialog = /** @type {HTMLDialogElement} */ (element(h('dialog', { 'aria-label': title }, body)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === 'yes');
    };
  });
}

/**
 * @param {string} text
 * @param {'good' | 'bad'} tone
 */
export function report(text, tone) {
  document.querySelector('.toast')?.remove();
  const toast = element(h('p.toast', { role: 'alert', 'data-tone': tone }, text));
  document.body.append(toast);
  setTimeout(() => toast.remove(), REPORT_SHOWN_MS);
}

/**
 * @param {object} action
 * @param {string} action.label
 * @param {Question} [action.question]
 * @param {() => Promise<unknown>} action.perform
 * @param {string} action.done what to say afterwards
 * @param {() => void} action.reread
 */
export function actionButton({ label, question, perform, done, reread }) {
  const onclick = async () => {
    if (question && !(await confirmed(question))) return;
    try {
      await perform();
      report(done, 'good');
    } catch (error) {
      report(`${label} failed. ${reasonFor(error)}`, 'bad');
    }
    reread();
  };
  return h('button', { key: label, onclick }, label);
}
