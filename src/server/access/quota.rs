//! Limits on each subject: its rate of requests, and its connections.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::StatusCode;
use dashmap::DashMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use super::Access;
use crate::event::Text;
use crate::event::principal::Principal;
use crate::fanout::{CloseReason, QuotaPermit};
use crate::server::Problem;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Caller {
    Subject(Text),
    Address(Option<IpAddr>),
}

pub(crate) struct Quotas {
    requests: Option<DefaultKeyedRateLimiter<Caller>>,
    most_connections: Option<usize>,
    connections: Arc<DashMap<Text, usize>>,
}

impl Quotas {
    pub(crate) fn new(
        requests_per_second: Option<NonZeroU32>,
        most_connections: Option<usize>,
    ) -> Self {
        let requests = requests_per_second.map(|rate| RateLimiter::keyed(Quota::per_second(rate)));
        Self { requests, most_connections, connections: Arc::default() }
    }

    pub(super) fn count_request(
        &self,
        subject: Option<&Text>,
        peer: Option<IpAddr>,
    ) -> Result<(), Problem> {
        let Some(requests) = &self.requests else { return Ok(()) };
        let caller = subject.cloned().map_or(Caller::Address(peer), Caller::Subject);
        let too_many = "too many requests (limits.requests_per_second)";
        requests
            .check_key(&caller)
            .map_err(|_| Problem::new(StatusCode::TOO_MANY_REQUESTS, too_many))
    }

    pub(super) fn forget_idle_callers(&self) {
        self.requests.iter().for_each(RateLimiter::retain_recent);
    }
}

struct Taken(Arc<DashMap<Text, usize>>, Text);

impl Drop for Taken {
    fn drop(&mut self) {
        self.0.remove_if_mut(&self.1, |_, count| {
            *count -= 1;
            *count == 0
        });
    }
}

impl Access {
    /// `None` where there is no limit, or no subject.
    pub(in crate::server) fn quota_permit(
        &self,
        principal: &Principal,
    ) -> Result<Option<QuotaPermit>, CloseReason> {
        let Quotas { most_connections, connections, .. } = &self.quotas;
        let Some((subject, most)) = principal.subject.as_ref().zip(*most_connections) else {
            return Ok(None);
        };
        let mut count = connections.entry(subject.clone()).or_default();
        if *count >= most {
            self.refused_connections.fetch_add(1, Relaxed);
            return Err(CloseReason::TooManyConnections);
        }
        *count += 1;
        Ok(Some(Box::new(Taken(connections.clone(), subject.clone()))))
    }
}
