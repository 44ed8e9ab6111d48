//! Scrapers' passwords.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header::AUTHORIZATION};
use tokio::sync::Semaphore;

use super::file::Hash;

/// bcrypt is slow on purpose, and guesses must not take every core.
static HASHING: Semaphore = Semaphore::const_new(1);

pub(super) struct Passwords {
    hashes: BTreeMap<String, Hash>,
    /// A digest of each user's last right password, so that a scrape costs no bcrypt.
    accepted: Mutex<HashMap<String, [u8; 32]>>,
}

impl Passwords {
    pub(super) fn new(hashes: BTreeMap<String, Hash>) -> Self {
        Self { hashes, accepted: Mutex::default() }
    }

    pub(super) fn are_required(&self) -> bool {
        !self.hashes.is_empty()
    }

    pub(super) async fn admit(&self, headers: &HeaderMap) -> bool {
        let Some(any_hash) = self.hashes.values().next() else { return true };
        let Some((user, password)) = login(headers) else { return false };
        // An unknown user costs a hash too, so that the time taken does not tell who exists.
        let Hash(hash) = self.hashes.get(&user).unwrap_or(any_hash).clone();
        let digest = openssl::sha::sha256(&[hash.as_bytes(), &password].concat());
        let accepted = || self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if accepted().get(&user).is_some_and(|known| openssl::memcmp::eq(known, &digest)) {
            return true;
        }
        let turn = HASHING.acquire().await;
        let verified = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            bcrypt::verify(password, &hash).unwrap_or(false)
        });
        let is_right = verified.await.unwrap_or(false) && self.hashes.contains_key(&user);
        if is_right {
            accepted().insert(user, digest);
        }
        is_right
    }
}

fn login(headers: &HeaderMap) -> Option<(String, Vec<u8>)> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let login = BASE64_STANDARD.decode(token.trim()).ok()?;
    let colon = login.iter().position(|byte| *byte == b':')?;
    let user = String::from_utf8(login[..colon].to_vec()).ok()?;
    scheme.eq_ignore_ascii_case("basic").then(|| (user, login[colon + 1..].to_vec()))
}
