//! What must be checked before async-graphql sees a document. Its parser recurses without a
//! limit, and its own checks take exponential time on fragments that spread each other.

use async_graphql::parser::types::{ExecutableDocument, OperationType, Selection, SelectionSet};
use async_graphql::{Request, ServerError};

use super::{GraphQlLimits, invalid};

const MOST_BRACKETS: usize = 48;
const MOST_LEVELS: usize = 64;
/// How much of variables may be copied for each point of complexity that is allowed.
const BYTES_PER_POINT: usize = 512;

/// Parses the request's document, and returns the kind of the operation that it names.
pub(super) fn screen(
    request: &mut Request,
    limits: GraphQlLimits,
) -> Result<OperationType, Vec<ServerError>> {
    if deepest_bracket(&request.query).ok_or_else(|| invalid("a string is not closed"))?
        > MOST_BRACKETS
    {
        return Err(invalid("Query is nested too deep. (limits.graphql_depth)"));
    }
    let document =
        async_graphql::parser::parse_query(&request.query).map_err(|error| vec![error.into()])?;
    let mut budget = limits.complexity.saturating_mul(4);
    let operations = document.operations.iter().map(|(_, it)| &it.node.selection_set.node);
    let mut sets =
        operations.chain(document.fragments.values().map(|it| &it.node.selection_set.node));
    if !sets.all(|set| fits(set, &document, MOST_LEVELS, &mut budget)) {
        return Err(invalid(
            "Query is too complex, or its fragments form a cycle. (limits.graphql_complexity)",
        ));
    }
    request.operation_name.take_if(|name| name.is_empty());
    let wanted = request.operation_name.as_deref();
    let mut named = document
        .operations
        .iter()
        .filter(|(name, _)| wanted.is_none() || name.map(|it| it.as_str()) == wanted);
    let (Some((_, operation)), None) = (named.next(), named.next()) else {
        return Err(invalid("`operationName` must name one operation of the document"));
    };
    let (kind, roots) = (operation.node.ty, &operation.node.selection_set.node.items);
    if kind == OperationType::Subscription
        && !matches!(&roots[..], [only] if matches!(only.node, Selection::Field(_)))
    {
        return Err(invalid("a subscription must select exactly one field, outside any fragment"));
    }
    // The library forgets defaults when it applies @skip and @include.
    for variable in operation.node.variable_definitions.iter().map(|it| &it.node) {
        if let Some(default) = &variable.default_value {
            request
                .variables
                .entry(variable.name.node.clone())
                .or_insert_with(|| default.node.clone());
        }
    }
    // The library copies a variable for each use of it, before it checks anything.
    let copied = request.variables.iter().map(|(name, value)| {
        let uses = memchr::memmem::find_iter(request.query.as_bytes(), name.as_str()).count();
        if uses > 2 { uses * value.to_string().len() } else { 0 }
    });
    if copied.sum::<usize>() > limits.complexity.saturating_mul(BYTES_PER_POINT) {
        return Err(invalid("Query uses large variables too often. (limits.graphql_complexity)"));
    }
    request.set_parsed_query(document);
    Ok(kind)
}

fn fits(
    set: &SelectionSet,
    document: &ExecutableDocument,
    levels: usize,
    budget: &mut usize,
) -> bool {
    set.items.iter().all(|selection| {
        let inner = match &selection.node {
            Selection::Field(field) => Some(&field.node.selection_set),
            Selection::InlineFragment(fragment) => Some(&fragment.node.selection_set),
            Selection::FragmentSpread(spread) => document
                .fragments
                .get(&spread.node.fragment_name.node)
                .map(|it| &it.node.selection_set),
        };
        *budget = budget.saturating_sub(1);
        *budget > 0
            && levels > 0
            && inner.is_none_or(|inner| fits(&inner.node, document, levels - 1, budget))
    })
}

/// Brackets in strings and comments do not count. `None` if a string never ends.
fn deepest_bracket(document: &str) -> Option<usize> {
    let (mut rest, mut depth, mut deepest) = (document.as_bytes(), 0_usize, 0);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            b'#' => rest = &rest[rest.iter().take_while(|byte| !b"\r\n".contains(byte)).count()..],
            b'"' if rest.starts_with(br#""""#) => {
                rest = after_string(&rest[2..], br#"""""#, br#"\""""#, 4)?
            }
            b'"' => rest = after_string(rest, b"\"", b"\\", 2)?,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    Some(deepest)
}

fn after_string<'a>(
    mut rest: &'a [u8],
    end: &[u8],
    escape: &[u8],
    escaped: usize,
) -> Option<&'a [u8]> {
    while !rest.starts_with(end) {
        rest = rest.get(if rest.starts_with(escape) { escaped } else { 1 }..)?;
    }
    rest.get(end.len()..)
}
