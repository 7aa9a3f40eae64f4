export interface ServerEvent {
  name: string;
  data: string;
}

/** Splits Server-Sent Events, however the bytes are cut. */
export class EventStreamParser {
  readonly #decoder = new TextDecoder();
  #unfinishedLine = '';
  #name = '';
  #data: string[] = [];

  /** The messages that these bytes complete. */
  push(bytes: Uint8Array): ServerEvent[] {
    const messages: ServerEvent[] = [];
    const pieces = this.#decoder.decode(bytes, { stream: true }).split('\n');
    pieces[0] = this.#unfinishedLine + pieces[0];
    this.#unfinishedLine = pieces.pop() ?? '';
    for (const piece of pieces) {
      const line = piece.endsWith('\r') ? piece.slice(0, -1) : piece;
      if (line.startsWith('data:')) this.#data.push(line.slice(line[5] === ' ' ? 6 : 5));
      if (line.startsWith('event:')) this.#name = line.slice(6).trim();
      if (line !== '') continue;
      if (this.#data.length > 0) messages.push({ name: this.#name, data: this.#data.splice(0).join('\n') });
      this.#name = '';
    }
    return messages;
  }
}
