import { useRef } from 'preact/hooks';

/** Rows keep their places for this long after the pointer moves over them. */
const AIMING_MS = 1500;

/**
 * A row must not slide away from under the pointer, take the keyboard's focus with it, or move
 * while someone has scrolled down to it. Put `holder` on the element around the rows.
 */
export function useHold() {
  const ref = useRef<HTMLDivElement>(null);
  const aimedAt = useRef(-Infinity);
  const aim = () => (aimedAt.current = performance.now());
  const isHeld = () =>
    performance.now() < aimedAt.current + AIMING_MS ||
    Boolean(
      ref.current && (ref.current.querySelector('tbody :focus-visible') || ref.current.getBoundingClientRect().top < 0),
    );
  return { isHeld, holder: { ref, onPointerMove: aim, onPointerDown: aim } };
}
