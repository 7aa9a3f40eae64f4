//! A validated selection, as a recipe for copying members out of an event's JSON.

use async_graphql::Context;
use async_graphql::parser::types::{Field, Selection, SelectionSet};
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::scalars::upper_snake;
use crate::event::write::View;
use crate::event::{Text, members};
use crate::fanout::{Delivery, Encoded, Form, Notice};

/// The union that `events` yields.
const FEED_ITEM: &str = "FeedItem";
const MOST_COPIES: usize = 4;

#[derive(Debug)]
enum Source {
    TypeName(&'static str),
    Sequence,
    Member(String, Shape),
}

#[derive(Debug)]
enum Shape {
    AsItIs,
    Flag,
    Enum,
    Object(Recipe),
}

/// Each response key, with where its value comes from.
type Recipe = Vec<(String, Source)>;

pub(super) struct Projection {
    key: Text,
    /// The type of the messages that carry its results.
    result: &'static str,
    root: String,
    event: Recipe,
    notice: Recipe,
}

/// GraphQL's CollectFields. The library has already applied `@skip` and `@include`.
fn collect<'a>(
    context: &'a Context<'_>,
    set: &'a SelectionSet,
    of_type: &str,
    fields: &mut IndexMap<&'a str, Vec<&'a Field>>,
) {
    for selection in &set.items {
        let (condition, inner) = match &selection.node {
            Selection::Field(field) => {
                fields
                    .entry(field.node.response_key().node.as_str())
                    .or_default()
                    .push(&field.node);
                continue;
            }
            Selection::InlineFragment(it) => {
                (it.node.type_condition.as_ref(), &it.node.selection_set)
            }
            Selection::FragmentSpread(spread) => {
                let Some(it) = context.query_env.fragments.get(&spread.node.fragment_name.node)
                else {
                    continue;
                };
                (Some(&it.node.type_condition), &it.node.selection_set)
            }
        };
        if condition
            .is_none_or(|condition| [of_type, FEED_ITEM].contains(&condition.node.on.node.as_str()))
        {
            collect(context, &inner.node, of_type, fields);
        }
    }
}

fn recipe(context: &Context<'_>, parents: &[&Field], of_type: &'static str) -> Recipe {
    let mut fields = IndexMap::new();
    for parent in parents {
        collect(context, &parent.selection_set.node, of_type, &mut fields);
    }
    let source = |fields: &[&Field]| {
        let name = fields[0].name.node.as_str();
        let shape = match name {
            "__typename" => return Source::TypeName(of_type),
            "sequence" => return Source::Sequence,
            "eventType" | "trainState" | "phase" | "state" | "kind" | "failureClass" => Shape::Enum,
            "presumed" | "correction" | "snapshot" | "replayed" | "answerWithheld"
            | "nameWithheld" => Shape::Flag,
            "progress" => Shape::Object(recipe(context, fields, "Progress")),
            "junction" => Shape::Object(recipe(context, fields, "JunctionStep")),
            "checksums" => Shape::Object(recipe(context, fields, "Checksums")),
            _ => Shape::AsItIs,
        };
        Source::Member(name.into(), shape)
    };
    fields.iter().map(|(key, fields)| (key.to_string(), source(fields))).collect()
}

/// How often the member that is selected most often would be copied.
fn most_copies(recipe: &Recipe) -> usize {
    let mut copies = std::collections::HashMap::<&str, usize>::new();
    for (_, source) in recipe {
        match source {
            Source::Member(name, Shape::Object(inner)) => {
                *copies.entry(name).or_default() += most_copies(inner).max(1)
            }
            Source::Member(name, _) => *copies.entry(name).or_default() += 1,
            _ => {}
        }
    }
    copies.into_values().max().unwrap_or_default()
}

fn write(recipe: &Recipe, json: &str, out: &mut Encoded) -> Option<()> {
    let members = members::<&str>(json).ok()?;
    out.text.push('{');
    for (index, (key, source)) in recipe.iter().enumerate() {
        out.text.extend([if index > 0 { ",\"" } else { "\"" }, key, "\":"]);
        match source {
            Source::TypeName(name) => out.text.extend(["\"", name, "\""]),
            Source::Sequence => out.sequence_at.push(out.text.len()),
            Source::Member(name, shape) => {
                match (
                    members.iter().find(|(own, _)| own == name).map(|(_, value)| value.get()),
                    shape,
                ) {
                    (None, Shape::Flag) => out.text.push_str("false"),
                    (None, _) => out.text.push_str("null"),
                    (Some(value), Shape::Object(inner)) => write(inner, value, out)?,
                    // Changing the case of an escape would break it.
                    (Some(value), Shape::Enum) if !value.contains('\\') => {
                        out.text.extend(upper_snake(value))
                    }
                    (Some(value), _) => out.text.push_str(value),
                }
            }
        }
    }
    out.text.push('}');
    Some(())
}

impl Projection {
    /// For the subscription's field that `context` is resolving.
    pub(super) fn compile(context: &Context<'_>, payload: &'static str) -> Self {
        let field = &context.item.node;
        let (root, event) =
            (field.response_key().node.to_string(), recipe(context, &[field], payload));
        let notice =
            if payload == "Event" { recipe(context, &[field], "Notice") } else { Vec::new() };
        let key = hex::encode(Sha256::digest(format!("{root}{event:?}{notice:?}"))).into();
        Self { key, result: "next", root, event, notice }
    }

    /// Aliases could otherwise make a message of any size out of one event.
    pub(super) fn check(&self) -> Result<(), String> {
        let why = || format!("a subscription may select a field under {MOST_COPIES} names at most");
        if most_copies(&self.event) > MOST_COPIES { Err(why()) } else { Ok(()) }
    }

    pub(super) fn sent_as(self, result: &'static str) -> Self {
        Self { key: [result, &self.key].concat().into(), result, ..self }
    }

    /// `None` where nothing is selected.
    fn result(&self, recipe: &Recipe, json: &str) -> Option<Encoded> {
        let mut out = Encoded::from(String::with_capacity(json.len()));
        out.text.extend([r#"{"data":{""#, &self.root, "\":"]);
        write(recipe, json, &mut out).filter(|()| !recipe.is_empty())?;
        out.text.push_str("}}");
        Some(out)
    }
}

impl Form for Projection {
    fn key(&self) -> &Text {
        &self.key
    }

    fn event(&self, delivery: &Delivery, view: View) -> Option<Encoded> {
        self.result(&self.event, delivery.json(view))
    }

    fn notice(&self, notice: Notice, id: Option<&str>) -> Option<String> {
        Some(self.envelope(id?) + &self.result(&self.notice, &notice.to_json())?.text + "}")
    }

    fn envelope(&self, id: &str) -> String {
        super::socket::opening(self.result, id)
    }
}
