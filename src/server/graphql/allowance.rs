//! A limit on the size of an answer. A query's complexity says nothing of it, since one field may
//! hold a megabyte and have a thousand aliases.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use async_graphql::extensions::{
    Extension, ExtensionContext, ExtensionFactory, NextExecute, NextResolve, ResolveInfo,
};
use async_graphql::{Response, ServerError, ServerResult, Value};

/// Roughly what a field takes beside its name and its text.
const FIELD_BYTES: usize = 16;

pub(super) struct Allowance {
    most: usize,
    used: AtomicUsize,
}

impl Allowance {
    pub(super) fn of(most: usize) -> Self {
        Self { most, used: AtomicUsize::new(0) }
    }

    /// Returns the error, if the answer is too large with these bytes more.
    fn spend(&self, bytes: usize) -> ServerResult<()> {
        match self.used.fetch_add(bytes, Relaxed) + bytes > self.most {
            true => Err(ServerError::new(
                format!("The answer would be over {} bytes. (limits.graphql_answer)", self.most),
                None,
            )),
            false => Ok(()),
        }
    }
}

impl ExtensionFactory for Allowance {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(Self::of(self.most))
    }
}

#[async_trait::async_trait]
impl Extension for Allowance {
    async fn execute(
        &self,
        context: &ExtensionContext<'_>,
        operation: Option<&str>,
        next: NextExecute<'_>,
    ) -> Response {
        let response = next.run(context, operation).await;
        self.spend(0).map_or_else(|error| Response::from_errors(vec![error]), |()| response)
    }

    async fn resolve(
        &self,
        context: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        // The whole answer is replaced in the end, so there is no need to make an error for each field.
        if self.spend(FIELD_BYTES + info.alias.unwrap_or(info.name).len()).is_err() {
            return Ok(Some(Value::Null));
        }
        let is_json = info.return_type == "Any";
        let value = next.run(context, info).await?;
        let text = match &value {
            Some(Value::Object(raw)) if is_json => raw.values().next(),
            other => other.as_ref(),
        };
        let bytes = if let Some(Value::String(text)) = text { text.len() } else { 0 };
        Ok(if self.spend(bytes).is_ok() { value } else { Some(Value::Null) })
    }
}
