/** Splits Server-Sent Events into their data, however the bytes are cut. Other fields are skipped. */
export class EventStreamParser {
  readonly #decoder = new TextDecoder();
  #unfinishedLine = '';
  #data: string[] = [];

  /** The messages that these bytes complete. */
  push(bytes: Uint8Array): string[] {
    const messages: string[] = [];
    const pieces = this.#decoder.decode(bytes, { stream: true }).split('\n');
    pieces[0] = this.#unfinishedLine + pieces[0];
    this.#unfinishedLine = pieces.pop() ?? '';
    for (const piece of pieces) {
      const line = piece.endsWith('\r') ? piece.slice(0, -1) : piece;
      if (line.startsWith('data:')) this.#data.push(line.slice(line[5] === ' ' ? 6 : 5));
      else if (line === '' && this.#data.length > 0) messages.push(this.#data.splice(0).join('\n'));
    }
    return messages;
  }
}
