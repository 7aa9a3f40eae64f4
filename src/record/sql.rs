//! One SQL text for both databases. Values only ever travel as parameters.

use std::fmt::Write;

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, Postgres, Row as _, Sqlite};

use super::StoreError;
use crate::event::Text;
use crate::event::cursor::Position;

/// The most rows in one of SQLite's statements. Batches are cut into powers of two, so that only a few
/// statements are ever prepared.
const MOST_ROWS: usize = 256;
/// The longest array for PostgreSQL, where one statement serves every length.
const MOST_ELEMENTS: usize = 8192;

#[derive(Clone)]
pub(super) enum Param {
    Int(Option<i64>),
    Text(Option<Text>),
    Bytes(Vec<u8>),
    /// Of values of one kind. Only PostgreSQL takes it.
    Array(Vec<Param>),
}

impl Param {
    #[cfg(feature = "hub")]
    pub(super) fn size(&self) -> usize {
        self.text().map_or(0, str::len) + self.bytes().len()
    }

    fn int(&self) -> Option<i64> {
        if let Self::Int(value) = self { *value } else { None }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(value) = self { value.as_deref() } else { None }
    }

    fn bytes(&self) -> &[u8] {
        if let Self::Bytes(value) = self { value } else { &[] }
    }
}

macro_rules! param_from {
    ($($from:ty => |$value:ident| $param:expr;)*) => {$(
        impl From<$from> for Param {
            fn from($value: $from) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    i64 => |value| Self::Int(Some(value));
    Option<i64> => |value| Self::Int(value);
    bool => |value| Self::Int(Some(value.into()));
    usize => |value| Self::Int(Some(i64::try_from(value).unwrap_or(i64::MAX)));
    &str => |value| Self::Text(Some(value.into()));
    Option<&str> => |value| Self::Text(value.map(Into::into));
    String => |value| Self::Text(Some(value.into()));
    &Text => |value| Self::Text(Some(value.clone()));
    Option<&Text> => |value| Self::Text(value.cloned());
    Position => |value| Self::Int(Some(value.0));
    Vec<u8> => |value| Self::Bytes(value);
}

/// `sql!("… ? … ?", a, b)`
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::record::sql::Sql::default().with($text, [$($param.into()),*])
    };
}
pub(super) use sql;

#[derive(Clone, Default)]
pub(super) struct Sql {
    text: String,
    params: Vec<Param>,
}

impl From<&'static str> for Sql {
    fn from(text: &'static str) -> Self {
        sql!(text)
    }
}

impl Sql {
    /// The text is `'static`, so it cannot be a user's.
    pub(super) fn with<const N: usize>(mut self, text: &'static str, params: [Param; N]) -> Self {
        self.text.push_str(text);
        self.text.push(' ');
        self.params.extend(params);
        self
    }

    pub(super) fn then(mut self, other: Self) -> Self {
        self.text.push_str(&other.text);
        self.params.extend(other.params);
        self
    }

    /// `(?, ?, …)`, padded to a power of two. An empty list matches nothing.
    pub(super) fn list(mut self, values: impl IntoIterator<Item = impl Into<Param>>) -> Self {
        let mut values: Vec<Param> = values.into_iter().map(Into::into).collect();
        let Some(last) = values.last().cloned() else { return self.with("(NULL)", []) };
        values.resize(values.len().next_power_of_two(), last);
        self.placeholders(values.len());
        self.params.extend(values);
        self
    }

    fn placeholders(&mut self, count: usize) {
        self.text.push_str("(?");
        (1..count).for_each(|_| self.text.push_str(",?"));
        self.text.push_str(") ");
    }

    /// The statements `head (row), (row), … tail` that cover all the rows.
    pub(super) fn for_rows(
        head: impl Into<Self>,
        rows: Vec<impl IntoIterator<Item = Param>>,
        tail: impl Into<Self>,
    ) -> impl Iterator<Item = Self> {
        let (head, mut rows, tail) = (head.into(), rows.into_iter(), tail.into());
        std::iter::from_fn(move || {
            let count = 1 << rows.len().min(MOST_ROWS).checked_ilog2()?;
            let mut sql = head.clone();
            for (index, row) in rows.by_ref().take(count).enumerate() {
                sql.text.push_str(if index > 0 { "," } else { "" });
                let before = sql.params.len();
                sql.params.extend(row);
                sql.placeholders(sql.params.len() - before);
            }
            Some(sql.then(tail.clone()))
        })
    }

    /// The statements `head (a, b, …) tail` that cover all the values.
    pub(super) fn for_lists(head: Self, values: Vec<Param>, tail: Self) -> Vec<Self> {
        let statement = |chunk: &[Param]| head.clone().list(chunk.to_vec()).then(tail.clone());
        values.chunks(MOST_ROWS).map(statement).collect()
    }

    /// Like [`Self::for_rows`], for PostgreSQL alone, which takes each column as one array.
    pub(super) fn for_arrays(
        head: &Self,
        rows: Vec<impl IntoIterator<Item = Param>>,
        tail: impl Into<Self>,
    ) -> Vec<Self> {
        let (mut rows, tail, mut statements) = (rows.into_iter(), tail.into(), Vec::new());
        while rows.len() > 0 {
            statements
                .push(head.clone().unnest(rows.by_ref().take(MOST_ELEMENTS)).then(tail.clone()));
        }
        statements
    }

    fn unnest(mut self, rows: impl Iterator<Item = impl IntoIterator<Item = Param>>) -> Self {
        let mut columns: Vec<Vec<Param>> = Vec::new();
        for (index, value) in rows.flat_map(|row| row.into_iter().enumerate()) {
            match columns.get_mut(index) {
                Some(column) => column.push(value),
                None => columns.push(vec![value]),
            }
        }
        self.text.push_str("SELECT * FROM unnest");
        self.placeholders(columns.len());
        self.params.extend(columns.into_iter().map(Param::Array));
        self
    }

    /// The statements `head = ANY(values) tail`, for PostgreSQL alone.
    pub(super) fn for_any(head: &Self, values: &[Param], tail: &Self) -> Vec<Self> {
        let any = |chunk: &[Param]| sql!("= ANY(?)", Param::Array(chunk.to_vec()));
        let statement = |chunk| head.clone().then(any(chunk)).then(tail.clone());
        values.chunks(MOST_ELEMENTS).map(statement).collect()
    }

    pub(super) fn for_sqlite(self) -> Result<(String, SqliteArguments), sqlx::Error> {
        let mut arguments = SqliteArguments::default();
        arguments.reserve(self.params.len(), 0);
        for param in self.params {
            match param {
                Param::Int(value) => arguments.add(value),
                Param::Text(value) => arguments.add(value),
                Param::Bytes(value) => arguments.add(value),
                Param::Array(_) => Err("SQLite has no arrays".into()),
            }
            .map_err(sqlx::Error::Encode)?;
        }
        Ok((self.text, arguments))
    }

    pub(super) fn for_postgres(&self) -> Result<(String, PgArguments), sqlx::Error> {
        fn each<'a, T>(values: &'a [Param], get: impl Fn(&'a Param) -> T) -> Vec<T> {
            values.iter().map(get).collect()
        }
        let mut arguments = PgArguments::default();
        for param in &self.params {
            match param {
                Param::Int(value) => arguments.add(value),
                Param::Text(_) => arguments.add(param.text()),
                Param::Bytes(value) => arguments.add(value),
                Param::Array(values) => match values.first() {
                    Some(Param::Text(_)) => arguments.add(each(values, Param::text)),
                    Some(Param::Bytes(_)) => arguments.add(each(values, Param::bytes)),
                    _ => arguments.add(each(values, Param::int)),
                },
            }
            .map_err(sqlx::Error::Encode)?;
        }
        Ok((numbered(&self.text), arguments))
    }
}

/// SQLite takes `$1` too, but looks each one up by name, in quadratic time.
fn numbered(text: &str) -> String {
    let mut parts = text.split('?');
    let mut numbered = parts.next().unwrap_or_default().to_owned();
    for (index, part) in parts.enumerate() {
        let _ = write!(numbered, "${}{part}", index + 1);
    }
    numbered
}

pub(super) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub(super) fn get<'r, T>(&'r self, column: usize) -> Result<T, StoreError>
    where
        T: sqlx::Decode<'r, Sqlite> + sqlx::Type<Sqlite>,
        T: sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub(super) fn int(&self, column: usize) -> Result<i64, StoreError> {
        self.get(column)
    }

    pub(super) fn flag(&self, column: usize) -> Result<bool, StoreError> {
        Ok(self.int(column)? != 0)
    }

    pub(super) fn text(&self, column: usize) -> Result<&str, StoreError> {
        self.get(column)
    }

    pub(super) fn position(&self, column: usize) -> Result<Position, StoreError> {
        self.int(column).map(Position)
    }

    pub(super) fn bytes(&self, column: usize) -> Result<&[u8], StoreError> {
        self.get(column)
    }

    pub(super) fn json<T: serde::de::DeserializeOwned>(
        &self,
        column: usize,
    ) -> Result<T, StoreError> {
        Ok(serde_json::from_str(self.text(column)?)?)
    }
}
