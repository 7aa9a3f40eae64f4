//! Where a run's events are. A few pointers fit in the run's row; more go to the table `events`.

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::block::Place;
use super::connection::Connection;
use super::sql::Param;
use crate::event::cursor::Position;
use crate::event::{Event, EventType};

pub(super) const MOST_IN_ROW: usize = 32;

/// Stored by the order of its fields.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Pointer {
    pub(super) place: Place,
    #[serde(with = "postcard::fixint::le")]
    pub(super) identity_key: i64,
    /// See `events.slot` in the schema.
    pub(super) slot: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Pointers {
    InRow(Vec<Pointer>),
    InTable,
}

impl Default for Pointers {
    fn default() -> Self {
        Self::InRow(Vec::new())
    }
}

/// The rows that one transaction adds to `events`.
#[derive(Default)]
pub(super) struct Overflow(Vec<[Param; 5]>);

impl Pointers {
    pub(super) fn in_row(&self) -> Option<&[Pointer]> {
        if let Self::InRow(pointers) = self { Some(pointers) } else { None }
    }

    pub(super) fn push(&mut self, run: Position, pointer: Pointer, overflow: &mut Overflow) {
        let mut moved = match self {
            Self::InRow(pointers) if pointers.len() < MOST_IN_ROW => return pointers.push(pointer),
            Self::InRow(pointers) => std::mem::take(pointers),
            Self::InTable => Vec::new(),
        };
        *self = Self::InTable;
        moved.push(pointer);
        overflow.0.extend(moved.into_iter().map(|Pointer { place, identity_key, slot }| {
            [
                run.into(),
                place.position.into(),
                place.block().into(),
                identity_key.into(),
                slot.into(),
            ]
        }));
    }
}

impl Overflow {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) async fn save(&mut self, to: &mut Connection) -> Result<(), StoreError> {
        let table = "events (run_id, pos, block, identity_key, slot)";
        to.insert(table, std::mem::take(&mut self.0)).await
    }
}

pub(super) fn slot_of(event: &Event, position: Position, lifts_verdict: bool) -> Option<i64> {
    let attempt = i64::from(event.attempt());
    match event.kind {
        EventType::Progress | EventType::Waiting => None,
        EventType::Resumed if !lifts_verdict => None,
        kind if kind.is_step() => {
            let given = event.junction().and_then(|junction| junction.position);
            // Steps without a position keep the order in which they came.
            Some(attempt << 32 | given.map_or(1 << 31 | position.0 & 0x7fff_ffff, i64::from))
        }
        _ => Some(-attempt),
    }
}

/// Which of a run's pointers to read.
#[cfg(feature = "hub")]
#[derive(Clone, Copy)]
pub(super) enum Pick {
    /// In the log's order.
    After(Position),
    /// Those with a slot from the first value and below the second, by slot and position.
    Slots(i64, i64),
    /// The same, from the highest slot down.
    LastSlots(i64, i64),
}

#[cfg(feature = "hub")]
impl Connection {
    pub(super) async fn pointers(
        &mut self,
        run: &super::run_row::RunRow,
        pick: Pick,
        limit: usize,
    ) -> Result<Vec<Pointer>, StoreError> {
        use super::sql::{Row, sql};
        if let Some(all) = run.body.pointers.in_row() {
            let is_wanted = |it: &Pointer| match pick {
                Pick::After(after) => it.place.position > after,
                Pick::Slots(from, below) | Pick::LastSlots(from, below) => {
                    it.slot.is_some_and(|slot| (from..below).contains(&slot))
                }
            };
            let mut picked: Vec<_> = all.iter().copied().filter(is_wanted).collect();
            match pick {
                Pick::After(_) => {}
                Pick::Slots(..) => picked.sort_by_key(|it| it.slot),
                Pick::LastSlots(..) => picked.sort_by_key(|it| std::cmp::Reverse(it.slot)),
            }
            picked.truncate(limit);
            return Ok(picked);
        }
        let select =
            sql!("SELECT pos, block, identity_key, slot FROM events WHERE run_id = ?", run.id);
        let select = select.then(match pick {
            Pick::After(after) => sql!("AND pos > ? ORDER BY pos", after),
            Pick::Slots(from, below) => {
                sql!("AND slot >= ? AND slot < ? ORDER BY slot, pos", from, below)
            }
            Pick::LastSlots(from, below) => {
                sql!("AND slot >= ? AND slot < ? ORDER BY slot DESC", from, below)
            }
        });
        let read = |row: &Row| {
            let place = Place::new(row.position(0)?, row.position(1)?);
            Ok(Pointer { place, identity_key: row.int(2)?, slot: row.get(3)? })
        };
        self.all(select.with("LIMIT ?", [limit.into()]), read).await
    }
}
