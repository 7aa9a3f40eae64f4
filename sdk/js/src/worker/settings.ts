import { environment, hubAddress, noHub } from '../address.js';
import type { SenderSettings } from '../sender/message.js';
import type { Hook } from './hooks.js';
import type { OutputRules } from './json.js';
import { manifestMessage, type Manifest } from './manifest.js';
import { checkSeconds, refuseUnknown } from './options.js';
import { platform } from './platform.js';
import { usableName } from './text.js';

export interface ReporterOptions {
  /** The hub. In Node, by default `TRACKSIDE_HUB`, or else `http://127.0.0.1:7400`. */
  url?: string | URL;
  /** An API key or a token with the scope `publish`. In Node, by default `TRACKSIDE_TOKEN`. */
  token?: string;
  /** How long the worker may be silent before its runs are presumed lost: 15. */
  leaseSeconds?: number;
  /** How many events may wait to be sent: 8,192. */
  queueEvents?: number;
  /** And how many bytes: 16 MiB. */
  queueBytes?: number;
  /** How long `shutdown`, or the program's exit, goes on sending: 5. */
  drainSeconds?: number;
  /** How much a stream holds that the hub has yet to acknowledge: 1 MiB. */
  streamBytes?: number;
  /** How long a stream goes on trying a hub that is down: 60. */
  streamTimeoutSeconds?: number;
  /** Fields of inputs and outputs to hide, at any depth and in any case. */
  redact?: readonly string[];
  /** Trains whose inputs and outputs are left out. */
  excludeOutput?: readonly string[];
  /** A larger input or output is replaced by a note: 1 MiB. */
  maxOutputBytes?: number;
  /** Trains that are recorded, and kept off both feeds. */
  unlisted?: readonly string[];
  hooks?: readonly Hook[];
  manifests?: readonly Manifest[];
  executor?: string;
  hostEnvironment?: string;
  /** Told of trouble that no job will hear of. By default `console.warn`. */
  onWarning?: (text: string) => void;
}

export interface Settings {
  sender: SenderSettings;
  drainMs: number;
  streamBytes: number;
  streamTimeoutMs: number;
  rules: OutputRules;
  excluded: ReadonlySet<string>;
  unlisted: ReadonlySet<string>;
  hooks: readonly Hook[];
  manifests: readonly Manifest[];
  host: { executor?: string; hostName?: string; hostEnvironment?: string };
  warn: (text: string) => void;
}

export function settingsFrom(options: ReporterOptions): Settings {
  const {
    url,
    token = environment('TRACKSIDE_TOKEN'),
    leaseSeconds = 15,
    queueEvents = 8192,
    queueBytes = 16 << 20,
    drainSeconds = 5,
    streamBytes = 1 << 20,
    streamTimeoutSeconds = 60,
    redact = [],
    excludeOutput = [],
    maxOutputBytes = 1 << 20,
    unlisted = [],
    hooks = [],
    manifests = [],
    executor = platform.programName,
    hostEnvironment,
    onWarning = (text) => console.warn(`Trackside: ${text}`),
    ...unknown
  } = options;
  refuseUnknown(unknown);
  for (const [name, value] of Object.entries({ leaseSeconds, queueEvents, queueBytes, streamBytes, maxOutputBytes })) {
    if (!Number.isFinite(value) || value <= 0) throw new TypeError(`\`${name}\` must be a number above 0.`);
  }
  checkSeconds('drainSeconds', drainSeconds);
  checkSeconds('streamTimeoutSeconds', streamTimeoutSeconds);
  for (const [name, value] of Object.entries({ redact, excludeOutput, unlisted, hooks, manifests })) {
    if (!Array.isArray(value)) throw new TypeError(`\`${name}\` must be a list.`);
  }
  // Left to fetch, the mistake would be quoted in a warning, with the token.
  if (token !== undefined && (typeof token !== 'string' || !/^[ -~]*$/.test(token.trim()))) {
    throw new TypeError('`token` must be a text of plain characters on one line.');
  }
  manifests.forEach(manifestMessage);
  const hub = hubAddress(url);
  if (!hub) throw noHub();
  const named = (name: string | undefined) => (name ? usableName(name) : undefined);

  return {
    sender: { hub, token: token?.trim(), leaseSeconds, queueEvents, queueBytes },
    drainMs: drainSeconds * 1000,
    streamBytes,
    streamTimeoutMs: streamTimeoutSeconds * 1000,
    rules: { redacted: new Set(redact.map((field) => field.toLowerCase())), maxBytes: maxOutputBytes },
    excluded: new Set(excludeOutput),
    unlisted: new Set(unlisted),
    hooks: [...hooks],
    manifests: [...manifests],
    host: { executor: named(executor), hostName: named(platform.hostName), hostEnvironment: named(hostEnvironment) },
    warn(text) {
      try {
        onWarning(text);
      } catch {
        // There is nobody left to tell.
      }
    },
  };
}
