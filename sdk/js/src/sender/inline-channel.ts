import type { Channel, ChannelOwner, SenderSettings } from './message.js';
import { Sender } from './sender.js';

/** A sender on the runs' own event loop, for where there are no threads. */
export function openInlineChannel(settings: SenderSettings, owner: ChannelOwner): Channel {
  // A run must not hear of its cancellation, or of anything else, in the middle of its own call.
  const sender = new Sender(settings, (news) => queueMicrotask(() => owner.hear(news)));
  return { send: (command) => sender.obey(command), keepAlive: () => {}, close: () => sender.close() };
}
