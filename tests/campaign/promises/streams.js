/** @typedef {import('../history.js').WrittenStream} WrittenStream */

const WHOLE = ['Finished', 'Completed'];

/**
 * @param {WrittenStream} stream
 * @param {string} reader
 * @param {import('../history.js').StreamRead} read
 */
function* faultsOfRead({ run, written, acknowledged, ending: intended }, reader, { text, ending, refusal }) {
  const subject = `the stream of ${run}, as ${reader} has it,`;
  // A library's run may have died before it made its stream.
  if (refusal === 404 && acknowledged === 0 && !intended) return;
  if (refusal) {
    yield `${subject} gives ${refusal}`;
    return;
  }
  if (!written.startsWith(text)) yield `${subject} is not what was written`;
  else if (text.length < acknowledged) yield `${subject} lacks ${acknowledged - text.length} acknowledged bytes`;
  else if (WHOLE.includes(`${ending}`) && text !== written) yield `${subject} is ${ending}, and not whole`;
  if (!ending) yield `${subject} is still open`;
  else if (intended && ending !== intended) yield `${subject} is ${ending}, and should be ${intended}`;
}

/**
 * Every run has ended by the time that the hubs are read.
 * @param {import('../history.js').History} history
 */
export function* streamsAreExact({ streams }) {
  if (!streams.some(({ acknowledged }) => acknowledged > 0)) yield 'no byte of a stream was acknowledged';
  for (const stream of streams) {
    if (stream.refusal) yield `an append to the stream of ${stream.run} got ${stream.refusal}`;
    const reads = Object.entries(stream.reads);
    if (reads.length === 0) yield `the stream of ${stream.run} was not read`;
    for (const [reader, read] of reads) {
      yield* faultsOfRead(stream, reader, read);
      const [first, { text, ending }] = reads[0];
      if (read.text !== text || read.ending !== ending)
        yield `${reader} and ${first} differ on the stream of ${stream.run}`;
    }
  }
}
