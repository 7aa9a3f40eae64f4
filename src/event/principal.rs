//! A credential that has been verified.

use std::sync::Arc;

use super::Text;
use super::grant::Grant;

#[derive(Debug, Default)]
pub(crate) struct Principal {
    pub(crate) grant: Arc<Grant>,
    pub(crate) subject: Option<Text>,
    /// In milliseconds, as is `issued_at`.
    pub(crate) expires_at: Option<i64>,
    pub(crate) issued_at: Option<i64>,
    pub(crate) jti: Option<Text>,
    /// What an operator revokes the credential by, without the record holding it.
    pub(crate) digest: [u8; 16],
}
