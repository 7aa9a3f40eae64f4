// Sums Autobahn's report up. wstest itself exits with 0 whatever it finds.
import { readFileSync } from 'node:fs';

/** @type {Record<string, { behavior: string, behaviorClose: string }>} */
const cases = JSON.parse(readFileSync(process.argv[2], 'utf8')).trackside;
/** @type {Map<string, string[]>} */
const verdicts = new Map();
for (const [name, { behavior, behaviorClose }] of Object.entries(cases)) {
  const verdict = behavior === 'OK' ? behaviorClose : behavior;
  verdicts.set(verdict, [...(verdicts.get(verdict) ?? []), name]);
}
for (const [verdict, names] of verdicts) {
  console.log(`${verdict}: ${names.length}`, verdict === 'OK' ? '' : names.join(' '));
}
const allowed = ['OK', 'NON-STRICT', 'INFORMATIONAL'];
const hasPassed = verdicts.has('OK') && [...verdicts.keys()].every((it) => allowed.includes(it));
process.exitCode = hasPassed ? 0 : 1;
