// A run's streams. One is followed at a time, since a browser has few connections to a host.
import { members } from '../../../shared/json';
import { bytes } from '../../format';
import { type Api, encodePath, isRefusal, runPath } from '../../hub/api';
import type { Stream } from '../../hub/types';
import { SaveButton } from '../../parts/download';
import { Badge, Card, Note } from '../../parts/layout';
import { TerminalText } from '../../parts/terminal';
import { useRemembered } from '../../state/page';
import { usePoll } from '../../state/poll';
import { useFollowedEnd } from './followed-end';

const KEPT_CHARACTERS = 100_000;
/** A longer stream is followed from its present end. */
const MOST_BYTES_TO_CATCH_UP = 4 << 20;
const LONG_POLL_PATIENCE_MS = 120_000;
/** Short enough to look live, and long enough to gather a fast writer's chunks. */
const GATHER_MS = 50;

const ENDINGS: Record<string, string> = {
  Failed: 'the run failed',
  Cancelled: 'the run was cancelled',
  Lost: 'its worker was lost',
};

interface Reading {
  text: string;
  offset: string;
  /** It holds the first bytes of a character whose rest is still to come. */
  decoder: TextDecoder;
  isCut: boolean;
  isUpToDate?: boolean;
  isOver?: boolean;
}

const isJson = ({ contentType }: Stream) => /^application\/json\b/i.test(contentType);
const isText = ({ contentType }: Stream) => /^text\/|json|xml|yaml/i.test(contentType);

function readChunk(api: Api, id: string, { name }: Stream, offset: string, waits?: boolean) {
  const options = { query: { offset, live: waits ? 'long-poll' : undefined }, patienceMs: LONG_POLL_PATIENCE_MS };
  return api.request('GET', runPath(id, `/streams/${encodePath(name)}`), options, async (response) => ({
    content: await response.arrayBuffer(),
    offset: response.headers.get('stream-next-offset') ?? offset,
    isUpToDate: response.headers.has('stream-up-to-date'),
    isOver: response.headers.has('stream-closed'),
  }));
}

/** The hub answers with an array of a JSON stream's messages. Here each gets a line. */
const asLines = (json: string) => [...members(json).values()].map((message) => `${message}\n`).join('');

async function readWhole(api: Api, id: string, stream: Stream) {
  const pieces = [];
  for (let offset = stream.attemptOffset ?? '-1'; ;) {
    const chunk = await readChunk(api, id, stream, offset);
    pieces.push(isJson(stream) ? asLines(new TextDecoder().decode(chunk.content)) : chunk.content);
    if (chunk.isUpToDate || chunk.isOver) return pieces;
    offset = chunk.offset;
  }
}

function StreamText({ id, stream }: { id: string; stream: Stream }) {
  const load = async (api: Api, before: Reading | undefined): Promise<Reading> => {
    if (before?.isOver) return before;
    const isCut = stream.size > MOST_BYTES_TO_CATCH_UP;
    const from: Reading = before ?? {
      text: '',
      offset: isCut ? stream.nextOffset : (stream.attemptOffset ?? '-1'),
      decoder: new TextDecoder(),
      isCut,
    };
    try {
      if (from.isUpToDate) await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
      const { content, ...place } = await readChunk(api, id, stream, from.offset, from.isUpToDate);
      const added = from.decoder.decode(content, { stream: !place.isOver });
      const text = from.text + (isJson(stream) ? asLines(added) : added);
      return {
        ...from,
        ...place,
        text: text.slice(-KEPT_CHARACTERS),
        isCut: from.isCut || text.length > KEPT_CHARACTERS,
      };
    } catch (error) {
      // It was deleted or replaced, as the run's list of streams is about to say.
      if (isRefusal(error, 404, 410)) return { ...from, isOver: true };
      throw error;
    }
  };
  // A later attempt begins its answer again, in the same stream or in a new one.
  const { data } = usePoll<Reading>(
    ['stream', stream.name, stream.createdAt, stream.attemptOffset],
    load,
    ({ isOver }) => (isOver ? Infinity : 0),
  );
  const box = useFollowedEnd<HTMLPreElement>(data?.text);
  return (
    <>
      {data?.isCut && <Note>Its beginning is left out here. The download has it all.</Note>}
      <pre class="stream terminal" tabIndex={0} data-growing={stream.closed ? undefined : ''} {...box}>
        <TerminalText text={data?.text ?? ''} />
      </pre>
    </>
  );
}

function StreamState({ stream: { closed, ending } }: { stream: Stream }) {
  if (!closed) return <Badge tone="running">Growing</Badge>;
  const cause = ENDINGS[ending ?? ''];
  return cause ? <Badge tone="warning">Cut short: {cause}</Badge> : <Badge tone="good">Whole</Badge>;
}

export function StreamsCard({ id, streams }: { id: string; streams: Stream[] }) {
  const [chosen, choose] = useRemembered('stream name', streams[0].name);
  const stream = streams.find(({ name }) => name === chosen) ?? streams[0];
  const actions = (
    <>
      {streams.length > 1 ? (
        <select aria-label="Stream" value={stream.name} onChange={(event) => choose(event.currentTarget.value)}>
          {streams.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      ) : (
        <code class="clip">{stream.name}</code>
      )}
      <span class="aside">{bytes(stream.size)}</span>
      <StreamState stream={stream} />
      <SaveButton
        what="the stream"
        fileName={stream.name.split('/').at(-1)!}
        read={(api) => readWhole(api, id, stream)}
      />
    </>
  );
  return (
    <Card title="Streams" actions={actions}>
      {isText(stream) ? (
        <StreamText id={id} stream={stream} />
      ) : (
        <Note>It holds {stream.contentType}, which is not text.</Note>
      )}
    </Card>
  );
}
