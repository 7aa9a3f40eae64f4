import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Api, urlOf } from './hub/api';
import { Command } from './parts/copy';
import { useTitle } from './state/page';

/** Why the provider's sign-in failed. It is taken out of the address, so that it is said once. */
function takeSignInError() {
  const error = new URLSearchParams(location.search).get('sign_in_error');
  if (error) history.replaceState(history.state, '', location.pathname + location.hash);
  return error;
}

interface Props {
  /** Why the last token did not do. */
  refusal?: string;
  signIn: (token: string, remember: boolean) => void;
}

export function SignIn({ refusal, signIn }: Props) {
  useTitle('Sign in');
  const [hasProvider, setHasProvider] = useState<boolean>();
  const [error] = useState(takeSignInError);
  const [next, setNext] = useState(location.hash);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const stop = new AbortController();
    new Api(undefined, stop.signal).get('/auth/methods').then(
      ({ oidc }) => setHasProvider(oidc),
      () => setHasProvider(false),
    );
    addEventListener('hashchange', () => setNext(location.hash), { signal: stop.signal });
    return () => stop.abort();
  }, []);
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>('a, input')?.focus(), [hasProvider]);

  const submit = (event: Event) => {
    event.preventDefault();
    const fields = new FormData(form.current!);
    signIn((fields.get('token') as string).trim().replace(/^Bearer\s+/i, ''), fields.has('remember'));
  };
  if (hasProvider === undefined) return null;
  return (
    <form class="card sign-in" ref={form} onSubmit={submit}>
      <h1>Sign in</h1>
      {error && (
        <p class="problem" role="alert">
          Signing in failed: {error}
        </p>
      )}
      {refusal && (
        <p class="problem" role="alert">
          The hub refused the token. {refusal}
        </p>
      )}
      {hasProvider ? (
        <>
          <a class="button primary" href={urlOf('/auth/login', { next }).href}>
            Sign in with your company account
          </a>
          <p class="divider">or paste a token or an API key</p>
        </>
      ) : (
        <p class="muted">This hub has access control. Paste a token or an API key.</p>
      )}
      <label class="field">
        Token
        <input name="token" type="password" required autocomplete="off" />
      </label>
      <label class="check">
        <input name="remember" type="checkbox" />
        Remember it on this device
      </label>
      <button class={hasProvider ? undefined : 'primary'}>Sign in</button>
      {!hasProvider && (
        <>
          <p class="muted">To make one where the hub’s secret is set:</p>
          <Command line="trackside token --scope admin --ttl 8h" />
        </>
      )}
    </form>
  );
}
