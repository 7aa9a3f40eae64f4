import { useLayoutEffect, useState } from 'preact/hooks';

/** Props for a box that shows its end as `content` grows. Whoever has scrolled back is left there. */
export function useFollowedEnd<Box extends HTMLElement>(content: unknown) {
  const [{ props, follow }] = useState(() => {
    const ref: { current: Box | null } = { current: null };
    let [isAtEnd, lastTop] = [true, 0];
    const onScroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = ref.current!;
      // The box may have grown between a scroll and its event, so only a move upwards leaves the end.
      isAtEnd = scrollHeight - scrollTop - clientHeight < 24 || (isAtEnd && scrollTop >= lastTop);
      lastTop = scrollTop;
    };
    const follow = () => void (isAtEnd && ref.current?.scrollTo(0, ref.current.scrollHeight));
    return { props: { ref, onScroll }, follow };
  });
  useLayoutEffect(follow, [content, follow]);
  return props;
}
