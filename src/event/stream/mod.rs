//! A run's stream, by the rules of the Durable Streams protocol. Places in it count bytes.

#[cfg(feature = "hub")]
pub(crate) mod page;
#[cfg(all(test, feature = "hub"))]
mod tests;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::course::Standing;
use super::{Attempt, Text, TrainState};

/// The producer that has been quiet longest is forgotten for one more.
const MOST_PRODUCERS: usize = 256;
/// The latest bytes stay with the stream up to this many, so that a small append changes one row.
const RECENT_BYTES: usize = 384;
const PIECE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct StreamId(pub(crate) i64);

/// Why a stream is closed. Stored by the order of its variants.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(rename = "StreamEnding"))]
pub(crate) enum Ending {
    /// Its writer closed it.
    Finished,
    /// Its run completed.
    Completed,
    /// Its run failed.
    Failed,
    /// Its run was cancelled.
    Cancelled,
    /// Its writer is gone, and may not have written everything.
    Lost,
}

impl Ending {
    pub(crate) fn of(run: Standing) -> Self {
        match run.state {
            TrainState::Completed => Self::Completed,
            TrainState::Cancelled => Self::Cancelled,
            TrainState::Failed if !run.presumed => Self::Failed,
            _ => Self::Lost,
        }
    }

    pub(crate) fn is_whole(self) -> bool {
        matches!(self, Self::Finished | Self::Completed)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Format {
    #[default]
    Binary,
    Text,
    /// Each message is stored with a comma after it.
    Json,
}

fn media_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

impl Format {
    pub(crate) fn of(content_type: &str) -> Self {
        match &*media_type(content_type) {
            "application/json" => Self::Json,
            other if other.starts_with("text/") => Self::Text,
            _ => Self::Binary,
        }
    }

    /// A request's body as it is stored.
    pub(crate) fn store(self, body: Bytes) -> Result<Bytes, serde_json::Error> {
        if self != Self::Json || body.is_empty() {
            return Ok(body);
        }
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let json = serde_json::from_slice::<&serde_json::value::RawValue>(json)?.get();
        let messages =
            json.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(json).trim();
        Ok(if messages.is_empty() { Bytes::new() } else { [messages, ","].concat().into() })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Expiry {
    #[default]
    WithRun,
    /// Seconds after the last read or write.
    Idle(u32),
    At(i64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Producer {
    pub(crate) id: Text,
    pub(crate) epoch: u64,
    pub(crate) seq: u64,
}

/// What readers are told of a stream. Stored by the order of its fields.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) id: StreamId,
    /// Grows with each change that a reader can see.
    pub(crate) version: u64,
    pub(crate) format: Format,
    pub(crate) tail: u64,
    pub(crate) ending: Option<Ending>,
    /// Where the bytes begin of the latest attempt to open it, unless that also created it.
    pub(crate) attempt_offset: Option<u64>,
}

/// Stored by the order of its fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stream {
    pub(crate) head: Head,
    pub(crate) content_type: Text,
    pub(crate) expiry: Expiry,
    pub(crate) created_at: i64,
    pub(crate) used_at: i64,
    pub(crate) created_in: Attempt,
    opened_in: Attempt,
    written_in: Attempt,
    /// Its writer has promised to close it, so it is not whole otherwise.
    awaits_close: bool,
    last_seq: Option<Vec<u8>>,
    /// The one that wrote last is last.
    producers: Vec<Producer>,
    closed_by: Option<Producer>,
    /// The bytes up to the tail that are in no piece.
    pub(crate) recent: Vec<u8>,
}

/// A `PUT`.
#[derive(Default)]
pub(crate) struct Opening {
    pub(crate) content_type: Text,
    pub(crate) expiry: Expiry,
    pub(crate) bytes: Bytes,
    pub(crate) closes: bool,
    pub(crate) will_close: bool,
    /// The run must have come this far.
    pub(crate) attempt: Attempt,
}

/// A `POST`.
#[derive(Clone, Default)]
pub(crate) struct Append {
    pub(crate) content_type: Text,
    pub(crate) bytes: Bytes,
    pub(crate) closes: bool,
    pub(crate) seq: Option<Vec<u8>>,
    pub(crate) producer: Option<Producer>,
}

/// Bytes that are stored apart, with the place at which they end.
pub(crate) type Piece = (u64, Bytes);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Appended {
    Now(Vec<Piece>),
    /// With the highest number that its producer has had accepted.
    Before(Option<u64>),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Conflict {
    #[error("the stream is closed")]
    Closed,
    #[error("the stream exists with another content type, expiry or closure")]
    OtherSettings,
    #[error("the stream's content type is {0}")]
    ContentType(Text),
    #[error("Stream-Seq must sort after the last that was accepted")]
    OutOfOrder,
    #[error("a producer with a later epoch has written")]
    Fenced { epoch: u64 },
    #[error("a new epoch must begin at Producer-Seq 0")]
    EpochBeginsLate,
    #[error("Producer-Seq must be {expected}")]
    Hole { expected: u64, received: u64 },
    #[error("the stream would be over {0} bytes (limits.stream)")]
    TooLong(u64),
}

impl Stream {
    pub(crate) fn create(
        id: StreamId,
        opening: &Opening,
        attempt: Attempt,
        now: i64,
    ) -> (Self, Vec<Piece>) {
        let mut stream = Self {
            head: Head { id, format: Format::of(&opening.content_type), ..Head::default() },
            content_type: opening.content_type.clone(),
            expiry: opening.expiry,
            created_at: now,
            used_at: now,
            created_in: attempt,
            opened_in: attempt,
            written_in: attempt,
            awaits_close: opening.will_close,
            ..Self::default()
        };
        let pieces = stream.extend(&opening.bytes, opening.closes);
        (stream, pieces)
    }

    pub(crate) fn expires_at(&self) -> Option<i64> {
        match self.expiry {
            Expiry::WithRun => None,
            Expiry::Idle(seconds) => Some(self.used_at + i64::from(seconds) * 1000),
            Expiry::At(at) => Some(at),
        }
    }

    pub(crate) fn has_expired(&self, now: i64) -> bool {
        self.expires_at().is_some_and(|at| at <= now)
    }

    /// Whether a `PUT` in this attempt begins it afresh.
    pub(crate) fn is_spent(&self, attempt: Attempt) -> bool {
        self.head.ending.is_some() && self.opened_in.max(self.written_in) < attempt
    }

    /// A `PUT` of a stream that exists.
    pub(crate) fn reopen(&mut self, opening: &Opening, attempt: Attempt) -> Result<(), Conflict> {
        if self.head.ending.is_some() && !opening.closes {
            return Err(Conflict::Closed);
        }
        if media_type(&opening.content_type) != media_type(&self.content_type)
            || opening.expiry != self.expiry
            || opening.closes != self.head.ending.is_some()
        {
            return Err(Conflict::OtherSettings);
        }
        if self.opened_in < attempt {
            (self.opened_in, self.written_in, self.awaits_close) =
                (attempt, attempt, opening.will_close);
            self.head.attempt_offset = Some(self.head.tail);
            self.head.version += 1;
        }
        Ok(())
    }

    pub(crate) fn append(
        &mut self,
        append: &Append,
        attempt: Attempt,
        most: u64,
    ) -> Result<Appended, Conflict> {
        let Append { content_type, bytes, closes, seq, producer } = append;
        if self.head.ending.is_some() {
            return match producer {
                Some(producer) if self.closed_by.as_ref() == Some(producer) => {
                    Ok(Appended::Before(Some(producer.seq)))
                }
                None if bytes.is_empty() => Ok(Appended::Before(None)),
                _ => Err(Conflict::Closed),
            };
        }
        let is_same_type = *content_type == self.content_type
            || media_type(content_type) == media_type(&self.content_type);
        if !bytes.is_empty() && !is_same_type {
            return Err(Conflict::ContentType(self.content_type.clone()));
        }
        if let Some(highest) = producer.as_ref().map(|it| self.repeated(it)).transpose()?.flatten()
        {
            return Ok(Appended::Before(Some(highest)));
        }
        if seq.is_some() && *seq <= self.last_seq {
            return Err(Conflict::OutOfOrder);
        }
        if self.head.tail + bytes.len() as u64 > most {
            return Err(Conflict::TooLong(most));
        }
        if let Some(producer) = producer {
            self.producers.retain(|known| known.id != producer.id);
            self.producers.push(producer.clone());
            self.producers.drain(..self.producers.len().saturating_sub(MOST_PRODUCERS));
        }
        self.last_seq = seq.clone().or(self.last_seq.take());
        (self.closed_by, self.written_in) = (producer.clone().filter(|_| *closes), attempt);
        Ok(Appended::Now(self.extend(bytes, *closes)))
    }

    /// The producer's highest number, if this one has been accepted before.
    fn repeated(&self, producer: &Producer) -> Result<Option<u64>, Conflict> {
        let received = producer.seq;
        match self.producers.iter().rfind(|known| known.id == producer.id) {
            Some(known) if producer.epoch < known.epoch => {
                Err(Conflict::Fenced { epoch: known.epoch })
            }
            Some(known) if producer.epoch == known.epoch => match known.seq + 1 {
                expected if received > expected => Err(Conflict::Hole { expected, received }),
                expected => Ok((received < expected).then_some(known.seq)),
            },
            _ if received == 0 => Ok(None),
            Some(_) => Err(Conflict::EpochBeginsLate),
            None => Err(Conflict::Hole { expected: 0, received }),
        }
    }

    fn extend(&mut self, bytes: &Bytes, closes: bool) -> Vec<Piece> {
        let (mut pieces, start) = (Vec::new(), self.head.tail);
        if self.recent.len() + bytes.len() > RECENT_BYTES && !self.recent.is_empty() {
            pieces.push((start, std::mem::take(&mut self.recent).into()));
        }
        if bytes.len() <= RECENT_BYTES {
            self.recent.extend_from_slice(bytes);
        } else {
            // A read ends where a piece does, and that must not be within a JSON message.
            let size = if self.head.format == Format::Json { bytes.len() } else { PIECE_BYTES };
            let parts = bytes.chunks(size).scan(start, |end, part| {
                *end += part.len() as u64;
                Some((*end, bytes.slice_ref(part)))
            });
            pieces.extend(parts);
        }
        self.head.tail += bytes.len() as u64;
        self.head.ending = closes.then_some(Ending::Finished);
        self.head.version += 1;
        pieces
    }

    /// Closes it for its run. What an earlier attempt left is no whole answer of a later one.
    pub(crate) fn end_with_run(&mut self, ending: Ending, attempt: Attempt) {
        let is_cut_short = ending.is_whole() && (self.awaits_close || self.written_in < attempt);
        self.head.ending.get_or_insert(if is_cut_short { Ending::Lost } else { ending });
        self.head.version += 1;
    }
}
