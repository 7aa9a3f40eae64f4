//! The index of tags. It lists a tag's runs, and it finds a tag's events: every event has, for each
//! of its tags, a mark at most [`MARK_SPAN`] positions before it. Most runs need only the marks
//! that list them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, sql};
use crate::event::Tags;
use crate::event::cursor::Position;
use crate::event::filter::tag_label;

/// Part of the stored format. Unit tests use a short one, to cross it with few events.
pub(super) const MARK_SPAN: i64 = if cfg!(test) { 64 } else { 1 << 17 };

/// What a run's row keeps of its marks. Stored by the order of its fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Marks {
    /// The latest for its present tags, unless that is the one that lists it.
    latest: Option<Position>,
    /// Whether it has any that do not list it.
    pub(super) has_extra: bool,
}

/// The marks that one transaction makes, in the order of the table's key.
#[derive(Default)]
pub(super) struct TagIndex(BTreeMap<(String, Position), (Position, Option<usize>)>);

impl TagIndex {
    fn put(&mut self, tags: &Tags, mark: Position, run: Position, is_listing: bool) {
        for (key, value) in tags.iter() {
            self.0.insert((tag_label(key, value), mark), (run, is_listing.then_some(key.len())));
        }
    }

    /// Lists a run under its present tags, and no longer under its former ones.
    pub(super) fn retag(
        &mut self,
        run: Position,
        marks: &mut Marks,
        from: Option<&Tags>,
        to: Option<&Tags>,
    ) {
        if let Some(from) = from {
            self.put(from, run, run, false);
            marks.has_extra = true;
        }
        to.into_iter().for_each(|to| self.put(to, run, run, true));
        marks.latest = None;
    }

    /// Sees to it that an event at `position` with these tags can be found.
    pub(super) fn cover(
        &mut self,
        (run, marks): (Position, &mut Marks),
        position: Position,
        tags: &Tags,
        are_present: bool,
    ) {
        if are_present && position.0 - marks.latest.unwrap_or(run).0 <= MARK_SPAN {
            return;
        }
        for (key, value) in tags.iter() {
            self.0.entry((tag_label(key, value), position)).or_insert((run, None));
        }
        marks.has_extra = true;
        marks.latest = if are_present { Some(position) } else { marks.latest };
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The table has no mark past `old_head`.
    pub(super) async fn save(
        &mut self,
        to: &mut Connection,
        old_head: Position,
    ) -> Result<(), StoreError> {
        let (mut new, mut perhaps_there) = (Vec::new(), Vec::new());
        for ((label, mark), (run, key_length)) in std::mem::take(&mut self.0) {
            let key_length = key_length.map(|length| length as i64);
            let rows = if mark > old_head { &mut new } else { &mut perhaps_there };
            rows.push([Param::from(label), mark.into(), run.into(), key_length.into()]);
        }
        let table = "run_tags (label, mark, run_id, key_length)";
        to.insert(table, new).await?;
        let or_update = "ON CONFLICT (label, mark) DO UPDATE SET key_length = excluded.key_length";
        to.execute_with_rows(sql!("INSERT INTO").with(table, []), perhaps_there, or_update).await
    }
}
