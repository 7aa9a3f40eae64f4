import { h } from '../page/dom.js';
import { command } from './parts.js';

/**
 * @param {string | undefined} refusal why the last token did not do
 * @param {(token: string, remember: boolean) => void} signIn
 */
export function signInForm(refusal, signIn) {
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
    signIn(`${fields.get('token')}`.trim().replace(/^Bearer\s+/i, ''), fields.has('remember'));
  };
  return h(
    'form.card.sign-in',
    { onsubmit },
    h('h1', null, 'Sign in'),
    h('p.muted', null, 'This hub has access control. Paste a token or an API key.'),
    refusal && h('p.problem', { role: 'alert' }, `The hub refused the token. ${refusal}`),
    h(
      'label.field',
      null,
      'Token',
      h('input', { name: 'token', type: 'password', required: true, autocomplete: 'off' }),
    ),
    h('label.check', null, h('input', { name: 'remember', type: 'checkbox' }), 'Remember it on this device'),
    h('button.primary', null, 'Sign in'),
    h('p.muted', null, 'To make one where the hub’s secret is set:'),
    command('trackside token --scope admin --ttl 8h'),
  );
}
