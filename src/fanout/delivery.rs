//! An event on its way out, with the encodings that have been made of it.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Form;
use super::form::Frame;
use crate::event::cursor::{Content, Cursor, Gap, Page};
use crate::event::write::View;
use crate::event::{Event, Text};
use crate::queue::{Rank, Sheddable};

/// Past this many forms, an event is encoded for each audience.
const MOST_KEPT_FRAMES: usize = 64;
/// A smaller output is not worth a second encoding.
const LEAN_FROM_BYTES: usize = 4096;

type KeptFrames = SmallVec<[(Text, View, Option<Arc<Frame>>); 1]>;

pub(crate) struct Delivery {
    pub(crate) event: Arc<Event>,
    pub(crate) cursor: Option<Cursor>,
    pub(super) is_snapshot: bool,
    pub(super) is_for_tag_filters: bool,
    since: Option<Instant>,
    json: [OnceLock<Box<str>>; 4],
    // Taken once for each audience, not for each subscriber.
    frames: Mutex<KeptFrames>,
}

impl Delivery {
    fn of(event: Arc<Event>) -> Self {
        Self {
            event,
            cursor: None,
            is_snapshot: false,
            is_for_tag_filters: false,
            since: None,
            json: Default::default(),
            frames: Mutex::default(),
        }
    }

    pub(super) fn live(event: Arc<Event>) -> Arc<Self> {
        Arc::new(Self { since: Some(Instant::now()), ..Self::of(event) })
    }

    pub(super) fn for_tag_filters(event: Arc<Event>) -> Arc<Self> {
        Arc::new(Self { is_for_tag_filters: true, ..Self::of(event) })
    }

    pub(super) fn snapshot(event: Arc<Event>) -> Arc<Self> {
        Arc::new(Self { is_snapshot: true, ..Self::of(event) })
    }

    /// The event as one JSON object, which every form starts from.
    pub(crate) fn json(&self, view: View) -> &str {
        let write = || self.event.written(view).at(self.cursor, self.is_snapshot).to_json().into();
        self.json[usize::from(view.operator) * 2 + usize::from(view.output)].get_or_init(write)
    }

    pub(super) fn frame(&self, form: &dyn Form, view: View) -> Option<Arc<Frame>> {
        let mut frames = self.frames.lock();
        if let Some((.., frame)) =
            frames.iter().find(|kept| kept.1 == view && kept.0 == *form.key())
        {
            return frame.clone();
        }
        let frame = self.encode(form, view).map(Arc::new);
        if frames.len() < MOST_KEPT_FRAMES {
            frames.push((form.key().clone(), view, frame.clone()));
        }
        frame
    }

    fn encode(&self, form: &dyn Form, view: View) -> Option<Frame> {
        let encoded = form.event(self, view)?;
        let mut frame = Frame::message(encoded.text);
        (frame.sequence_at, frame.since) = (encoded.sequence_at, self.since);
        // What is read from the record is sent at the reader's pace, and never shed.
        if self.cursor.is_none() && !self.is_snapshot {
            (frame.rank, frame.progress_key) = (self.event.rank(), self.event.replacement_key());
            if frame.bytes.len() > LEAN_FROM_BYTES && self.event.has_large_output() {
                let lean = Self::of(Arc::new(self.event.without_output()));
                frame.lean = lean.encode(form, view).map(Arc::new);
            }
        }
        Some(frame)
    }
}

impl Sheddable for Arc<Delivery> {
    fn rank(&self) -> Rank {
        self.event.rank()
    }

    fn bytes(&self) -> usize {
        size_of::<Delivery>() + self.event.weight()
    }

    fn replacement_key(&self) -> Option<u64> {
        None
    }

    fn can_slim(&self) -> bool {
        self.event.has_large_output()
    }

    fn slim(&mut self) {
        let (event, is_for_tag_filters) = (self.event.without_output(), self.is_for_tag_filters);
        *self = Arc::new(Delivery { is_for_tag_filters, ..Delivery::of(Arc::new(event)) });
    }
}

/// What a reader of the record feed is sent.
#[derive(Clone)]
pub(crate) enum Item {
    Event(Arc<Delivery>),
    Gap(Cursor, Gap),
}

impl Item {
    pub(crate) fn cursor(&self) -> Cursor {
        match self {
            Self::Event(delivery) => delivery.cursor.unwrap_or_default(),
            Self::Gap(cursor, _) => *cursor,
        }
    }
}

/// A stretch of the log, whose encodings all its readers share. It has every event that those
/// readers may want.
pub(crate) struct FeedPage {
    pub(crate) after: Cursor,
    pub(crate) end: Cursor,
    pub(crate) items: Vec<Item>,
}

impl FeedPage {
    pub(crate) fn new(page: &Page, since: Option<Instant>) -> Arc<Self> {
        let items = page.entries.iter().filter_map(|entry| match &entry.content {
            Content::Event(recorded) => {
                let (cursor, event) = (Some(entry.cursor), recorded.event.clone());
                Some(Item::Event(Arc::new(Delivery { cursor, since, ..Delivery::of(event) })))
            }
            Content::Gap(gap) => Some(Item::Gap(entry.cursor, *gap)),
            Content::Erasure | Content::Blank => None,
        });
        Arc::new(Self { after: page.after, end: page.end, items: items.collect() })
    }

    pub(super) fn snapshot(events: Vec<Arc<Event>>) -> Arc<Self> {
        let items =
            events.into_iter().map(|event| Item::Event(Delivery::snapshot(event))).collect();
        Arc::new(Self { after: Cursor::default(), end: Cursor::default(), items })
    }

    pub(crate) fn bytes(&self) -> usize {
        let bytes =
            |item: &Item| if let Item::Event(delivery) = item { delivery.bytes() } else { 0 };
        size_of::<Self>() + self.items.iter().map(bytes).sum::<usize>()
    }

    /// How many of the page's items a reader at `cursor` has had, if that is in this page.
    pub(crate) fn offset_of(&self, cursor: Cursor) -> Option<usize> {
        let count = self.items.partition_point(|item| item.cursor().position <= cursor.position);
        let last = self.items[..count].last().map(Item::cursor);
        [Some(self.after), Some(self.end), last].contains(&Some(cursor)).then_some(count)
    }
}
