//! Why a hub closes a connection.

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CloseReason {
    Restarting,
    TooSlow,
    TooLarge,
    TooManyConnections,
    TokenExpired,
    /// With what is wrong with the token.
    TokenRefused(String),
    HandshakeTimeout,
    /// The client broke its protocol, which has this close code for it.
    Violation(u16, String),
}

impl CloseReason {
    pub(crate) const NAMES: [&str; 8] = [
        "restarting",
        "too_slow",
        "too_large",
        "too_many_connections",
        "token_expired",
        "unauthorized",
        "handshake_timeout",
        "bad_message",
    ];

    pub(super) fn index(&self) -> usize {
        match self {
            Self::Restarting => 0,
            Self::TooSlow => 1,
            Self::TooLarge => 2,
            Self::TooManyConnections => 3,
            Self::TokenExpired => 4,
            Self::TokenRefused(_) => 5,
            Self::HandshakeTimeout => 6,
            Self::Violation(..) => 7,
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        Self::NAMES[self.index()]
    }

    pub(super) fn code(&self) -> u16 {
        match self {
            Self::Restarting => 1012,
            Self::TooSlow | Self::TooManyConnections => 1013,
            Self::TooLarge => 1009,
            Self::TokenExpired | Self::TokenRefused(_) => 4403,
            Self::HandshakeTimeout => 4408,
            Self::Violation(code, _) => *code,
        }
    }

    pub(crate) fn message(&self) -> &str {
        match self {
            Self::Restarting => "the hub is restarting; connect again",
            Self::TooSlow => "the subscriber does not keep up; connect again",
            Self::TooLarge => "the message is too large (limits.frame)",
            Self::TooManyConnections => "too many connections (limits.connections_per_subject)",
            Self::TokenExpired => "the token has expired",
            Self::HandshakeTimeout => "the first message did not come in time (limits.handshake)",
            Self::TokenRefused(why) | Self::Violation(_, why) => why,
        }
    }

    pub(crate) fn notice(&self) -> super::Notice<'_> {
        super::Notice::Error { code: self.name(), message: self.message() }
    }

    /// Whether the same client may do better by connecting again.
    pub(crate) fn invites_reconnection(&self) -> bool {
        !matches!(self, Self::TooLarge | Self::TokenRefused(_) | Self::Violation(..))
    }
}
