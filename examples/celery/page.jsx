/* global HUB_URL, CUSTOMERS -- index.html defines them */
import { StrictMode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Trackside } from 'trackside';
import { useRun, useRuns } from 'trackside/react';

async function ask(method, path) {
  const response = await fetch(path, { method });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

// The token covers one customer's runs, so no query here has to name the customer.
const hub = new Trackside({ url: HUB_URL, token: () => ask('GET', '/token') });

async function download({ externalId, output }) {
  const response = await hub.fetchFile(externalId, output.file);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: 'report.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Action({ children, onClick }) {
  const [failure, setFailure] = useState('');
  const act = () => onClick().then(() => setFailure(''), (error) => setFailure(error.message));
  return (
    <>
      <button onClick={act}>{children}</button> {failure && <span role="alert">{failure}</span>}
    </>
  );
}

function Report({ run }) {
  const { externalId, phase, trainState, progress, steps } = run;
  return (
    <article>
      <h2>
        <a href={`/?run=${encodeURIComponent(externalId)}`}>{externalId}</a>
      </h2>
      <p role="status">{phase === 'Ended' ? trainState : phase}</p>
      {phase === 'Running' && progress && <progress value={progress.done} max={progress.total} />}
      {steps.map(({ position, name, state }) => (
        <p key={position}>{`${name}: ${state}`}</p>
      ))}
      {phase !== 'Ended' && <Action onClick={() => hub.cancel(externalId)}>Cancel</Action>}
      {trainState === 'Completed' && <Action onClick={() => download(run)}>Download</Action>}
    </article>
  );
}

function Reports() {
  const { runs, isLoading, error } = useRuns({ train: 'Export', limit: 20 }, hub);
  return (
    <>
      <Action onClick={() => ask('POST', '/reports?size=short')}>Export a short report</Action>
      <Action onClick={() => ask('POST', '/reports?size=long')}>Export a long report</Action>
      {error && <p role="alert">{error.message}</p>}
      {!isLoading && runs.length === 0 && <p>You have no reports.</p>}
      {runs.map((run) => (
        <Report key={run.externalId} run={run} />
      ))}
    </>
  );
}

function OneReport({ id }) {
  const { run, status, error } = useRun(id, hub);
  return (
    <>
      <a href="/">All reports</a>
      {error && <p role="alert">{error.message}</p>}
      {run ? <Report run={run} /> : status === 'connected' && <p>You have no such report.</p>}
    </>
  );
}

function Page() {
  const customer = /(?:^|; )customer=(\w+)/.exec(document.cookie)?.[1];
  const id = new URLSearchParams(location.search).get('run');
  return (
    <>
      <h1>{customer ? `Reports of ${customer}` : 'Reports'}</h1>
      <form method="post">
        <p>
          {CUSTOMERS.filter((name) => name !== customer).map((name) => (
            <button key={name} formAction={`/sign-in?as=${name}`}>{`Sign in as ${name}`}</button>
          ))}
        </p>
      </form>
      {customer && (id ? <OneReport id={id} /> : <Reports />)}
    </>
  );
}

createRoot(document.querySelector('main')).render(
  <StrictMode>
    <Page />
  </StrictMode>,
);
