//! Signature Version 4, through AWS's own crate, and the mending of what a signature is refused for.

use super::credentials::{Cached, CredentialCache};
use super::reply::{self, Remedy};
use super::{Connection, Credentials, Failure};
use crate::error::{Error, Result, code};
use crate::host::{Host, Response};
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningInstructions,
    SigningSettings, UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use std::time::{Duration, UNIX_EPOCH};
use std::{cell::Cell, rc::Rc};

/// The end of the year 9999, past which the signer cannot write a date.
const LATEST_MS: f64 = 253_402_300_799_000.0;
/// AWS rejects signatures from five minutes off.
const SKEW_MS: f64 = 240_000.0;

#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub text: &'a str,
    /// In hex, if it is known already.
    pub sha256: Option<&'a str>,
}

pub enum Service<'a> {
    DynamoDb(Payload<'a>),
    /// The body is left out, since SHA-256 is slow in wasm. A signed Content-MD5 stands for it.
    S3 {
        method: &'a str,
    },
}

pub struct Signer {
    /// AWS's time minus ours, as far as it is known.
    pub skew_ms: Cell<f64>,
    pub region: String,
    host: Rc<dyn Host>,
    credentials: CredentialCache,
}

/// What one attempt is signed with.
pub struct Seal<'a> {
    signer: &'a Signer,
    cached: Rc<Cached>,
    skew_ms: f64,
}

impl Signer {
    pub fn new(host: Rc<dyn Host>, region: String, connection: &Connection) -> Self {
        let Connection { credentials, has_provider, skew_ms, .. } = connection;
        let credentials = CredentialCache::new(credentials.clone(), *has_provider, host.now() + skew_ms);
        Self { skew_ms: Cell::new(*skew_ms), region, host, credentials }
    }

    pub fn awaits_provider(&self) -> bool {
        self.credentials.unanswered.get()
    }

    pub async fn seal(&self) -> std::result::Result<Seal<'_>, Failure> {
        let cached = self.credentials.get(&*self.host, self.skew_ms.get()).await.map_err(|error| {
            // A provider that has worked before has likely met a passing fault.
            let has_worked = self.credentials.has_worked() && error.code == code::CREDENTIALS;
            Failure { remedy: if has_worked { Remedy::Retry } else { Remedy::None }, ..error.into() }
        })?;
        Ok(Seal { signer: self, cached, skew_ms: self.skew_ms.get() })
    }
}

impl Seal<'_> {
    /// Returns the headers to add.
    pub fn sign(&self, service: Service, url: &str, headers: &[(&str, &str)]) -> Result<SigningInstructions> {
        let Credentials { access_key_id, secret_access_key, session_token, .. } = &self.cached.credentials;
        let token = session_token.clone();
        let identity =
            aws_credential_types::Credentials::new(access_key_id, secret_access_key, token, None, "segscan")
                .into();
        let mut settings = SigningSettings::default();
        let (name, method, body) = match service {
            Service::DynamoDb(Payload { text, sha256 }) => {
                let hashed = sha256.map(|sha256| SignableBody::Precomputed(sha256.into()));
                ("dynamodb", "POST", hashed.unwrap_or(SignableBody::Bytes(text.as_bytes())))
            }
            Service::S3 { method } => {
                settings.percent_encoding_mode = PercentEncodingMode::Single;
                settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
                settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
                ("s3", method, SignableBody::UnsignedPayload)
            }
        };
        let now = self.signer.host.now() + self.skew_ms;
        let signed = || {
            let params = SigningParams::builder()
                .identity(&identity)
                .region(&self.signer.region)
                .name(name)
                .time(UNIX_EPOCH + Duration::from_millis(now.min(LATEST_MS) as u64))
                .settings(settings)
                .build()
                .ok()?;
            let request = SignableRequest::new(method, url, headers.iter().copied(), body).ok()?;
            Some(sign(request, &params.into()).ok()?.into_parts().0)
        };
        signed().ok_or_else(|| {
            Error::invalid_input("The request cannot be signed: check endpoint and credentials")
        })
    }

    /// The service's error. It calls for a retry if the clock or the credentials could be put right.
    pub fn refusal(&self, response: &Response) -> Failure {
        let error = reply::service_error(response);
        let mut failure = Failure::from(self.redact(Error { status: Some(response.status), ..error }));
        let can_mend = match failure.remedy {
            Remedy::CheckClock => self.correct_clock(response),
            Remedy::NewCredentials => {
                self.cached.expire();
                self.signer.credentials.has_provider
            }
            _ => false,
        };
        if can_mend {
            failure.remedy = Remedy::Retry;
        }
        failure
    }

    pub fn redact(&self, error: Error) -> Error {
        let mut message = self.cached.credentials.redact(error.message);
        reply::shorten(&mut message);
        Error { message, ..error }
    }

    /// Whether the reply shows that the request was signed with the wrong time.
    fn correct_clock(&self, response: &Response) -> bool {
        let skew = reply::server_time(response).map(|time| time - self.signer.host.now());
        skew.filter(|skew| (skew - self.skew_ms).abs() >= SKEW_MS)
            .inspect(|&skew| self.signer.skew_ms.set(skew))
            .is_some()
    }
}
