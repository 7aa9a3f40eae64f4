//! redis, lapin and tungstenite take rustls's default provider of cryptography. In a program that
//! has two compiled in and has chosen neither, they panic.

/// Chooses a provider if `url` needs one and the program has not chosen.
pub(crate) fn prepare_for(url: &str) {
    let scheme = url.trim().split([':', '+']).next().unwrap_or_default();
    if ["rediss", "valkeys", "amqps", "https"].iter().any(|tls| scheme.eq_ignore_ascii_case(tls)) {
        // It fails if there is one already, which is as good.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    }
}
