/** Whether a stream of this type holds values, and not bytes. */
export function isJson(contentType: string): boolean {
  return /^\s*application\/json\s*(;|$)/i.test(contentType);
}
