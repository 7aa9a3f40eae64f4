//! Courses as earlier releases stored them.

use serde::Deserialize;

use super::silence::Promises;
use super::{Course, Presumption, Stage};
use crate::event::{Attempt, Tags, Text, TrainState};

/// A course as schema version 2 stored it, in JSON.
#[derive(Deserialize)]
pub(crate) struct CourseV2 {
    attempt: Attempt,
    metadata_id: i64,
    phase: PhaseV2,
    started: bool,
    latest_progress: Option<i64>,
    #[serde(default)]
    earlier: Vec<(i64, Attempt)>,
    tags: Option<Tags>,
    parent: Option<Text>,
    traceparent: Option<Text>,
    #[serde(default)]
    unlisted: bool,
}

#[derive(Deserialize)]
enum PhaseV2 {
    Running,
    Retrying,
    Presumed,
    Ended(TrainState),
}

impl CourseV2 {
    pub(crate) fn upgrade(
        self,
        train: Text,
        lease_ms: i64,
        opened_at: i64,
        seen_at: i64,
    ) -> Course {
        let stage = match self.phase {
            PhaseV2::Running | PhaseV2::Presumed => Stage::Running,
            PhaseV2::Retrying => Stage::Retrying,
            PhaseV2::Ended(TrainState::Completed) => Stage::Completed,
            PhaseV2::Ended(TrainState::Cancelled) => Stage::Cancelled,
            PhaseV2::Ended(_) => Stage::Failed,
        };
        let mut course = Course {
            attempt: self.attempt,
            metadata_id: self.metadata_id,
            stage,
            presumption: matches!(self.phase, PhaseV2::Presumed).then_some(Presumption::Failed),
            has_start: self.started,
            opened_at,
            latest_progress: self.latest_progress,
            promises: Promises::leased(lease_ms, seen_at),
            train,
            tags: self.tags,
            parent: self.parent,
            traceparent: self.traceparent,
            unlisted: self.unlisted,
            ..Course::default()
        };
        self.earlier.into_iter().for_each(|(id, attempt)| course.remember_settled(id, attempt));
        course
    }
}
