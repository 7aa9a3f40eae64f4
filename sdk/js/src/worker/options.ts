// Checks of what a caller passes.

/** A misspelt `redact` or `tags` would otherwise go unnoticed. */
export function refuseUnknown(options: object): void {
  for (const name in options) throw new TypeError(`Unknown option "${name}".`);
}

export function checkSeconds(name: string, value: number | undefined): void {
  if (value !== undefined && !(Number.isFinite(value) && value >= 0)) {
    throw new TypeError(`\`${name}\` must be a number, 0 or more.`);
  }
}
