// Text for the clipboard, and the commands that an empty view offers.
import { useState } from 'preact/hooks';
import { Icon } from '../../shared/icon';
import { urlOf } from '../hub/api';
import { usePage } from '../state/page';

const CONFIRMATION_MS = 1500;

async function copy(text: string) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served by plain HTTP has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', fill, { once: true });
  if (!document.execCommand('copy')) throw new Error('The browser refused.');
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const [said, say] = useState<string>();
  const click = async () => {
    say(
      await copy(text).then(
        () => 'Copied',
        () => 'Not copied',
      ),
    );
    setTimeout(() => say(undefined), CONFIRMATION_MS);
  };
  return (
    <button
      class="quiet copy"
      data-said={said}
      onClick={() => void click()}
      aria-label={`Copy ${what}`}
      title={`Copy ${what}`}
    >
      <Icon name="copy" />
    </button>
  );
}

export const Command = ({ line }: { line: string }) => (
  <div class="command">
    <code>{line}</code>
    <CopyButton text={line} what="the command" />
  </div>
);

export function Curl({ flags, path, body }: { flags?: string; path: string; body?: object }) {
  const token = usePage().connection.session?.accessControl && '-H "Authorization: Bearer $TOKEN"';
  const json = body && `-H 'Content-Type: application/json' -d '${JSON.stringify(body)}'`;
  return <Command line={['curl', flags, urlOf(path).href, token, json].filter(Boolean).join(' ')} />;
}
