//! Trax's `trax-signature` header: `v1,t=SECONDS,n=NONCE,s=HMAC`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MAX_SKEW_SECONDS: u64 = 300;

#[derive(Clone)]
pub(super) struct Signer(Hmac<Sha256>);

impl Signer {
    pub(super) fn new(key: &[u8]) -> Option<Self> {
        Hmac::new_from_slice(key).ok().filter(|_| key.len() >= 32).map(Self)
    }

    fn mac(&self, time: &str, nonce: &str, exchange: &str, body: &[u8]) -> Hmac<Sha256> {
        let head = format!("trax-broadcast/v1\n{time}\n{nonce}\n{}\n{exchange}\n", exchange.len());
        self.0.clone().chain_update(head).chain_update(body)
    }

    pub(super) fn sign(&self, exchange: &str, body: &[u8], now_seconds: i64) -> String {
        let nonce = hex::encode_upper(uuid::Uuid::new_v4());
        let mac = self.mac(&now_seconds.to_string(), &nonce, exchange, body).finalize();
        format!("v1,t={now_seconds},n={nonce},s={}", STANDARD.encode(mac.into_bytes()))
    }

    pub(super) fn verify(
        &self,
        header: &[u8],
        exchange: &str,
        body: &[u8],
        now_seconds: i64,
    ) -> Result<(), &'static str> {
        let parts = || {
            let (time, rest) =
                str::from_utf8(header).ok()?.strip_prefix("v1,t=")?.split_once(",n=")?;
            let (nonce, signature) = rest.split_once(",s=")?;
            Some((time, time.parse::<i64>().ok()?, nonce, STANDARD.decode(signature).ok()?))
        };
        let (time, seconds, nonce, signature) = parts().ok_or("its signature is malformed")?;
        let mac = self.mac(time, nonce, exchange, body);
        mac.verify_slice(&signature).map_err(|_| "its signature does not match bus.signing_key")?;
        if seconds.abs_diff(now_seconds) > MAX_SKEW_SECONDS {
            return Err("it was signed more than five minutes from now");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_to_a_signed_message_is_noticed() {
        let signer = Signer::new(&[1; 32]).unwrap();
        let header = signer.sign("x", b"{}", 1000);
        let header = header.as_bytes();
        assert_eq!(signer.verify(header, "x", b"{}", 1300), Ok(()));
        assert!(signer.verify(header, "x", b"{ }", 1000).is_err());
        assert!(signer.verify(header, "y", b"{}", 1000).is_err());
        assert!(signer.verify(header, "x", b"{}", 1301).is_err());
        assert!(signer.verify(header, "x", b"{}", 699).is_err());
        assert!(Signer::new(&[2; 32]).unwrap().verify(header, "x", b"{}", 1000).is_err());
        assert!(Signer::new(&[1; 31]).is_none());
    }
}
