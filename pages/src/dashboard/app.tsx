// Who is signed in. Each user gets a new tree of components, so nothing of one is left for the next.
import { useLayoutEffect, useState } from 'preact/hooks';
import { useRedraw } from '../shared/redraw';
import { forgetToken, joinTabs, onSignOut, saveToken, savedToken, signOutOfAllTabs } from '../shared/user-storage';
import { Banners, TopBar } from './frame';
import { Api, reasonFor } from './hub/api';
import { Connection } from './hub/connection';
import { SignIn } from './sign-in';
import { useHistory } from './state/history';
import { PageScope } from './state/page';
import { pageAt, sectionsFor } from './views';

function SignedIn({ connection, signedOut }: { connection: Connection; signedOut: () => void }) {
  const { address, entry } = useHistory();
  const [problem, setProblem] = useState<string>();
  const { key, section, content } = pageAt(address, connection);

  const signOut = async () => {
    try {
      // A pasted token may be hiding a session, which would take its place.
      const api = new Api(undefined, AbortSignal.timeout(5000));
      if (connection.session?.cookie || (await api.get('/auth/methods')).oidc) await api.send('POST', '/auth/logout');
    } catch (error) {
      if (connection.session?.cookie) return setProblem(`You are still signed in. ${reasonFor(error)}`);
    }
    signOutOfAllTabs();
    signedOut();
  };
  return (
    <>
      <TopBar
        connection={connection}
        sections={sectionsFor(connection)}
        current={section}
        signOut={() => void signOut()}
      />
      <Banners connection={connection} problem={problem} />
      <main tabIndex={-1} data-stale={connection.isUp ? undefined : ''}>
        <PageScope key={key} connection={connection} memory={entry.memory}>
          {content}
        </PageScope>
      </main>
    </>
  );
}

export function App() {
  const redraw = useRedraw();
  const [connection, setConnection] = useState(() => new Connection(savedToken()));
  const { session, refusal, token } = connection;

  useLayoutEffect(() => {
    connection.addEventListener('change', () => redraw());
    connection.addEventListener('replaced', () => setConnection(new Connection(connection.token)));
    return () => connection.close();
  }, [connection, redraw]);
  useLayoutEffect(() => {
    if (refusal && token) forgetToken(token);
    else if (!refusal && session?.accessControl) joinTabs();
  }, [session, refusal, token]);

  const [signedOut] = useState(() => () => {
    // The address may name the user's runs.
    history.replaceState(null, '', '#/');
    setConnection(new Connection(undefined));
  });
  useLayoutEffect(() => onSignOut(signedOut), [signedOut]);

  // A new connection has no session at first, and that ends the last user's components.
  if (session && !refusal) return <SignedIn connection={connection} signedOut={signedOut} />;
  const signIn = (pasted: string, remember: boolean) => {
    saveToken(pasted, remember);
    setConnection(new Connection(pasted));
  };
  return (
    <>
      <TopBar connection={connection} />
      <Banners connection={connection} />
      <main>{refusal && <SignIn refusal={token && refusal} signIn={signIn} />}</main>
    </>
  );
}
