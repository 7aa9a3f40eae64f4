//! The rows of open runs as this process last committed them, so that their next events need no
//! read. They are good only while nobody else has changed a run, which `meta.runs_stamp` shows.

use foldhash::HashMap;

use super::run_row::RunRow;
use crate::event::Text;

const GENERATION: usize = 16_384;

#[derive(Default)]
pub(super) struct RowCache {
    pub(super) stamp: i64,
    young: HashMap<Text, Box<RunRow>>,
    old: HashMap<Text, Box<RunRow>>,
}

impl RowCache {
    pub(super) fn take(&mut self, run: &str) -> Option<Box<RunRow>> {
        self.young.remove(run).or_else(|| self.old.remove(run))
    }

    pub(super) fn put(&mut self, row: Box<RunRow>) {
        if self.young.len() == GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(row.external_id.clone(), row);
    }
}
