//! The keys that tokens are signed with. The JWT library lacks ES512, so that is checked here.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use serde::Deserialize;

const P521_COORDINATE_BYTES: usize = 66;

#[derive(Clone)]
pub(super) enum Key {
    Usual(DecodingKey),
    /// An uncompressed point.
    P521(Vec<u8>),
}

/// A JWT, taken apart and not yet trusted.
pub(super) struct Token<'a> {
    pub(super) header: Header,
    pub(super) signed: &'a str,
    signature: &'a str,
}

#[derive(Deserialize)]
pub(super) struct Header {
    alg: String,
    pub(super) kid: Option<String>,
}

impl<'a> Token<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (signed, signature) = text.rsplit_once('.')?;
        let header = URL_SAFE_NO_PAD.decode(signed.split_once('.')?.0).ok()?;
        Some(Self { header: serde_json::from_slice(&header).ok()?, signed, signature })
    }

    pub(super) fn is_by_secret(&self) -> bool {
        self.header.alg.starts_with("HS")
    }

    pub(super) fn claims<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(self.signed.split_once('.')?.1).ok()?).ok()
    }

    pub(super) fn is_signed_by(&self, key: &Key) -> bool {
        let (message, algorithm) = (self.signed.as_bytes(), self.header.alg.parse::<Algorithm>());
        match (key, algorithm) {
            (Key::Usual(key), Ok(algorithm)) if key.family() == algorithm.family() => {
                jsonwebtoken::crypto::verify(self.signature, message, key, algorithm)
                    .unwrap_or(false)
            }
            (Key::P521(point), _) if self.header.alg == "ES512" => {
                let key = UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, point);
                URL_SAFE_NO_PAD
                    .decode(self.signature)
                    .is_ok_and(|it| key.verify(message, &it).is_ok())
            }
            _ => false,
        }
    }
}

impl Key {
    /// With its `kid`. `None` for one that does not sign, or is of an unknown kind.
    pub(super) fn from_jwk(mut json: serde_json::Value) -> Option<(Option<String>, Self)> {
        // The token names the algorithm, and the library refuses those that it does not know.
        json.as_object_mut()?.remove("alg");
        let jwk: Jwk = serde_json::from_value(json).ok()?;
        let key = match &jwk.algorithm {
            _ if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) => return None,
            AlgorithmParameters::EllipticCurve(it) if it.curve == EllipticCurve::P521 => {
                let mut point = vec![4];
                for coordinate in [&it.x, &it.y] {
                    let bytes = URL_SAFE_NO_PAD.decode(coordinate).ok()?;
                    point.resize(point.len() + P521_COORDINATE_BYTES.checked_sub(bytes.len())?, 0);
                    point.extend(bytes);
                }
                Self::P521(point)
            }
            _ => Self::Usual(DecodingKey::from_jwk(&jwk).ok()?),
        };
        Some((jwk.common.key_id, key))
    }
}
