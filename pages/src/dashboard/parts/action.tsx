// A button that changes something at the hub: it may ask first, and it says how that went.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Api, reasonFor } from '../hub/api';
import { usePage } from '../state/page';

interface Question {
  title: string;
  text: string;
  yes: string;
  no: string;
  /** Their values go to `perform`. */
  fields?: ComponentChildren;
}

function Dialog({ title, text, yes, no, fields, answer }: Question & { answer: (values?: FormData) => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const closed = () => {
    const { returnValue, firstChild } = dialog.current!;
    answer(returnValue === 'yes' ? new FormData(firstChild as HTMLFormElement) : undefined);
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={closed}>
      <form method="dialog">
        <h2>{title}</h2>
        <p>{text}</p>
        {fields}
        <div class="actions">
          <button value="no" autofocus>
            {no}
          </button>
          <button class="primary" value="yes">
            {yes}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface Props {
  label: string;
  question?: Question;
  perform: (api: Api, values: FormData) => Promise<string>;
  /** What to say afterwards. */
  done: string | ((answer: string) => string);
  reread: () => void;
}

export function ActionButton({ label, question, perform, done, reread }: Props) {
  const { api, report } = usePage();
  const [isAsking, setAsking] = useState(false);
  const answer = (values?: FormData) => {
    setAsking(false);
    if (!values) return;
    perform(api, values)
      .then((text) => report(typeof done === 'string' ? done : done(text), 'good'))
      .catch((error) => report(`${label} failed. ${reasonFor(error)}`, 'bad'))
      .finally(reread);
  };
  return (
    <>
      <button onClick={() => (question ? setAsking(true) : answer(new FormData()))}>{label}</button>
      {isAsking && question && <Dialog {...question} answer={answer} />}
    </>
  );
}
